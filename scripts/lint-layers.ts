/** Fails if a file of `core/` imports from a folder above its own. */

import { readdirSync, readFileSync } from 'node:fs';
import { layerFaults } from './layers.ts';

const faults = readdirSync('core', { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.ts'))
  .flatMap((file) => layerFaults(file.replaceAll('\\', '/'), readFileSync(`core/${file}`, 'utf8')));
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
