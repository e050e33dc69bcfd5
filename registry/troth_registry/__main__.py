from troth_registry.cli import main

main()
