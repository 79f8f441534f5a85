/** `plan --consolidate` applies the controller's decisions on paper, so it ends where the simulated controller does. */

import { expect, test } from 'vitest';
import { folderWith } from '../files.ts';
import { endingsOf, randomCluster } from './random-clusters.ts';

const SEEDS = Array.from({ length: 16 }, (_, index) => index + 1);

test('random clusters end with the same nodes in a plan and in a simulation', { timeout: 180_000 }, async () => {
  const folder = folderWith({});
  const reasons: string[] = [];
  for (const seed of SEEDS) {
    const { planned, simulated, actions, violations } = await endingsOf(randomCluster(seed), folder);
    expect({ seed, ...planned, violations }).toEqual({ seed, ...simulated, violations: [] });
    reasons.push(...actions.map(({ kind, reason }) => `${kind} ${reason}`));
  }
  // The seeds must reach each way in which a node goes or stays.
  const outcomes = [
    /^remove Empty/,
    /^remove Drifted/,
    /^remove Underutilized/,
    /^remove already being removed$/,
    /^remove already being removed, once a PDB/,
    /^hold PDB/,
  ];
  expect(outcomes.filter((outcome) => !reasons.some((reason) => outcome.test(reason)))).toEqual([]);
});
