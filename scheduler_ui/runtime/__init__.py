"""What every process needs in order to run: settings, folders, migrations, the web server and middleware."""
