from twentyq.cli.main import main

raise SystemExit(main())
