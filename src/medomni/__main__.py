from medomni.core.cli.root import main

main()
