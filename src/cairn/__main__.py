from cairn.cli.program import main

main()
