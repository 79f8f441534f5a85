/** The NodeOverlay schema. */

import * as z from 'zod';
import { conditions, manifestOf } from './envelope.ts';
import { countSet, resourceList } from './fields.ts';
import { readManifest } from './read.ts';
import type { Reading } from './reading.ts';
import { overlayRequirements } from './requirements.ts';
import { matching, must, withRules } from './rules.ts';
import { hints } from './tidy.ts';

const STANDARD_RESOURCES = ['cpu', 'memory', 'pods', 'ephemeral-storage'];
const MACHINE_RESOURCES = [
  ...STANDARD_RESOURCES,
  'vpc.amazonaws.com/pod-eni',
  'vpc.amazonaws.com/efa',
  'aws.amazon.com/neuron',
  'aws.amazon.com/neuroncore',
  'habana.ai/gaudi',
];

const capacity = withRules(resourceList, [
  {
    problems: (added) =>
      MACHINE_RESOURCES.filter((resource) => resource in added).map((resource) => ({
        path: [resource],
        cause: `${resource} comes from the instance type, and an overlay cannot change it.`,
        fix: 'remove it, and list only extended resources such as example.com/device.',
      })),
    cel: {
      rule: STANDARD_RESOURCES.map((resource) => `!('${resource}' in self)`).join(' && '),
      message: `an overlay cannot change ${STANDARD_RESOURCES.join(', ')}. Fix: list only extended resources.`,
    },
  },
]);

export const nodeOverlaySpec = withRules(
  z.object({
    requirements: overlayRequirements,
    price: matching(/^\d+(\.\d+)?$/, 'a price', 'write dollars an hour without a sign, such as "0.25".')
      .register(hints, { unquoted: Number.isFinite })
      .optional()
      .describe('Replaces the price, in dollars an hour.'),
    priceAdjustment: matching(
      /^([+-](\d+(\.\d+)?|\.\d+)|\+(\d+(\.\d+)?|\.\d+)%|-(\d\d?(\.\d+)?|100)%)$/,
      'a price adjustment',
      'write a signed amount or percentage in quotes, such as "+0.5" or "-15%", down to "-100%".',
    )
      .register(hints, { unquoted: Number.isFinite })
      .optional()
      .describe('Moves the price by a signed amount or percentage. The result stops at 0.'),
    capacity: capacity.optional().describe('Extended resources to add to each node.'),
    weight: z.int().min(1).max(10_000).optional().describe('Where overlays overlap, the higher weight wins.'),
  }),
  [
    must({
      reads: [],
      holds: ({ price, priceAdjustment }) => countSet(price, priceAdjustment) < 2,
      cel: '!has(self.price) || !has(self.priceAdjustment)',
      at: 'priceAdjustment',
      cause: 'price replaces the price, so there is nothing for priceAdjustment to adjust.',
      fix: 'keep one of the two.',
    }),
  ],
);

export const nodeOverlayStatus = z.object({ conditions });

const nodeOverlay = manifestOf('NodeOverlay', nodeOverlaySpec, nodeOverlayStatus);

export type NodeOverlay = z.output<typeof nodeOverlay>;

export function readNodeOverlay(raw: unknown): Reading<NodeOverlay> {
  return readManifest(nodeOverlay, raw);
}
