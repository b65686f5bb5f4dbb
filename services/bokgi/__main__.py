from bokgi.cli.main import main

main()
