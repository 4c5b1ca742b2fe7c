from onemaster.cli.main import main

raise SystemExit(main())
