"""Everything made from results. It reads them as JSON, and knows nothing else of the harness."""
