from scheduler_ui.cli.main import main

main()
