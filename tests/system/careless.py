"""The worker with a fault planted in it, to show that the audit can fail. FAULT names which."""

import os

from misinfo_stream.worker.ledger import Ledger
from misinfo_stream.worker.outputs import Outputs
from tests.system import stand_in

write = Outputs.write


async def write_no_flags(self, messages):
    await write(self, {t: m for t, m in messages.items() if not t.endswith(".flagged")})


if __name__ == "__main__":
    if os.environ["FAULT"] == "acknowledges early":
        Ledger.position = property(lambda ledger: ledger.fetched)
    else:
        Outputs.write = write_no_flags
    stand_in.main()
