"""The judge: true models, instances, running an implementation, and verdicts.

Nothing here imports the reference, so the judge shares no mathematics with what it judges.
This file stays empty because the pytest plugin below it loads in every pytest run.
"""
