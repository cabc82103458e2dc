"""The forms that the admin and the dashboard share. templates/editor/ renders those that edit a config."""
