"""The judge. A verdict flows through truth, instances, running, checking, failures and plugin.

Nothing here imports the reference, so the judge shares no mathematics with what it judges.
This file imports nothing heavy, because the pytest plugin below it loads in every pytest run.
"""

from attention_claims.harness import former_names

former_names.install()
