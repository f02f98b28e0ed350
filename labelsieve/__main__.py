from labelsieve.cli import main

main()
