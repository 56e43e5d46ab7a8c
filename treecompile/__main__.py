from treecompile.cli import main

main()
