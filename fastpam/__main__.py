from fastpam.cli.app import main

main()
