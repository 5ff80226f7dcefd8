from tfconform.cli import main

main()
