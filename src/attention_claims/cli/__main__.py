from attention_claims.cli import main

raise SystemExit(main())
