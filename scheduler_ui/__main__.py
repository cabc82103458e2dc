from scheduler_ui.cli import main

main()
