"""Runs on Windows: opens the microphone that is named twice, and says as JSON how its sound came."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from forehear.io.devices.microphone import BLOCKS_A_SECOND, Microphone, devices, find_device

device, blocks = find_device(sys.argv[1]), []
Microphone(device, [0], lambda block: None).close()
# As after unplugging, when it is opened from another thread.
microphone = ThreadPoolExecutor().submit(Microphone.again, device, [0], blocks.append).result()
while len(blocks) < 2 * BLOCKS_A_SECOND and not microphone.finished:
    time.sleep(0.1)
microphone.close()
waits = np.diff([block.stamp for block in blocks[BLOCKS_A_SECOND:]])
burst = float(np.median(waits[waits > 0.002]))
print(json.dumps({"names": [one.name for one in devices()], "rate": device.rate, "burst": burst}))
