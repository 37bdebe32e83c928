from hwassets.cli.main import main

main()
