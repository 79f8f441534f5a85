/** An EC2NodeClass's `spec.blockDeviceMappings`. */

import * as z from 'zod';
import { countSet } from './fields.ts';
import { matching, must, withRules } from './rules.ts';

const MAX_SIZE: Readonly<Record<string, number>> = { Gi: 59_000, G: 64_000, Ti: 58, T: 64 };
const SIZE = /^([1-9]\d{0,4})([GT]i?)$/;

const volumeSize = withRules(
  matching(SIZE, 'a volume size', 'write a whole number of Gi, G, Ti or T, such as 100Gi.').meta({ maxLength: 7 }),
  [
    must({
      holds: (size) => {
        const [, count = 0, unit = ''] = SIZE.exec(size) ?? [];
        return Number(count) <= (MAX_SIZE[unit] ?? 0);
      },
      cel: Object.entries(MAX_SIZE)
        .map(([unit, most]) => `(!self.endsWith('${unit}') || int(self.find('[0-9]+')) <= ${most})`)
        .join(' && '),
      cause: 'EBS has no volume this large.',
      fix: 'use at most 59000Gi, 64000G, 58Ti or 64T.',
    }),
  ],
);

const ebs = withRules(
  z.object({
    volumeSize: volumeSize.optional(),
    volumeType: z.enum(['standard', 'io1', 'io2', 'gp2', 'gp3', 'sc1', 'st1']).optional(),
    iops: z.int().optional(),
    throughput: z.int().optional().describe('In MiB/s, for gp3.'),
    encrypted: z.boolean().optional(),
    kmsKeyID: z.string().optional().describe('The KMS key to encrypt with.'),
    snapshotID: z.string().optional().describe('The snapshot to start from.'),
    deleteOnTermination: z.boolean().optional(),
    volumeInitializationRate: z
      .int()
      .min(100)
      .max(300)
      .optional()
      .describe('How fast the snapshot is fetched, in MiB/s.'),
  }),
  [
    must({
      reads: [],
      holds: ({ volumeSize, snapshotID }) => countSet(volumeSize, snapshotID) > 0,
      cel: 'has(self.volumeSize) || has(self.snapshotID)',
      at: 'volumeSize',
      cause: 'nothing says how large the volume is.',
      fix: 'set volumeSize or snapshotID.',
    }),
    must({
      reads: [],
      holds: ({ volumeInitializationRate, snapshotID }) =>
        volumeInitializationRate === undefined || Boolean(snapshotID),
      cel: "!has(self.volumeInitializationRate) || (has(self.snapshotID) && self.snapshotID != '')",
      at: 'volumeInitializationRate',
      cause: 'volumeInitializationRate applies only to a volume made from a snapshot.',
      fix: 'set snapshotID, or remove the rate.',
    }),
  ],
);

const mapping = z.object({
  deviceName: z.string().optional().describe('Such as /dev/xvda.'),
  rootVolume: z.boolean().optional().describe("Marks the volume that holds the kubelet's directory."),
  ebs: ebs.optional(),
});

export const blockDeviceMappings = withRules(z.array(mapping).max(50), [
  must({
    holds: (mappings) => mappings.filter(({ rootVolume }) => rootVolume).length <= 1,
    cel: 'size(self.filter(m, has(m.rootVolume) && m.rootVolume)) <= 1',
    cause: 'more than one mapping is the root volume.',
    fix: 'keep "rootVolume: true" on one of them.',
  }),
]).describe("The node's volumes. Unset, the image family's defaults apply.");
