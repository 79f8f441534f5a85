import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FAULT_KINDS } from '../../sim/chaos/faults.ts';
import { SAFEGUARDS } from './safeguards.ts';

test.each(Object.entries(SAFEGUARDS))('the edits that remove %s still apply', (_, { edits, faults }) => {
  for (const [file, text] of edits) expect(readFileSync(file, 'utf8').split(text), `${file}: ${text}`).toHaveLength(2);
  expect(FAULT_KINDS).toEqual(expect.arrayContaining(faults));
});
