/** The EC2NodeClass schema. Its larger fields are in the `node-class-*` files. */

import * as z from 'zod';
import { quote } from '../../base/spelling.ts';
import { TAG } from '../kubernetes/names.ts';
import { manifestOf } from './envelope.ts';
import { countSet, textMap } from './fields.ts';
import { blockDeviceMappings } from './node-class-disks.ts';
import {
  AMI_FAMILIES,
  type AmiFamily,
  aliasFamily,
  effectiveFamily,
  type FamilyChoice,
} from './node-class-families.ts';
import { kubelet, kubeletSuitsFamily } from './node-class-kubelet.ts';
import { connectionTracking, metadataOptions, networkInterfaces, toggle } from './node-class-network.ts';
import {
  amiSelectorTerms,
  capacityReservationSelectorTerms,
  placementGroupSelector,
  securityGroupSelectorTerms,
  subnetSelectorTerms,
} from './node-class-selectors.ts';
import { nodeClassStatus } from './node-class-status.ts';
import { readManifest, withCache } from './read.ts';
import type { Reading } from './reading.ts';
import { must, withRules } from './rules.ts';

export type { AmiFamily };

const OWNERSHIP_TAGS: readonly string[] = Object.values(TAG);
const CLUSTER_TAG_PREFIX = 'kubernetes.io/cluster';

const tags = withRules(textMap, [
  must({
    reads: [],
    holds: (all) => !('' in all),
    cel: "!('' in self)",
    cause: 'a tag has an empty key.',
    fix: 'name the tag, or remove it.',
  }),
  {
    reads: [],
    problems: (all) =>
      Object.keys(all)
        .filter((key) => OWNERSHIP_TAGS.includes(key) || key.startsWith(CLUSTER_TAG_PREFIX))
        .map((key) => ({
          path: [key],
          cause: `${quote(key)} says who owns an instance, and is set automatically.`,
          fix: 'remove it.',
        })),
    cel: {
      rule: `${OWNERSHIP_TAGS.map((key) => `!('${key}' in self)`).join(' && ')} && self.all(k, !k.startsWith('${CLUSTER_TAG_PREFIX}'))`,
      message: `${OWNERSHIP_TAGS.join(', ')} and ${CLUSTER_TAG_PREFIX}/* are set automatically. Fix: remove them.`,
    },
  },
]);

const familyIsKnown = must<FamilyChoice>({
  reads: ['amiSelectorTerms'],
  holds: (spec) => spec.amiFamily !== undefined || spec.amiSelectorTerms.some(({ alias }) => alias !== undefined),
  cel: 'has(self.amiFamily) || self.amiSelectorTerms.exists(t, has(t.alias))',
  at: 'amiFamily',
  cause: 'without an alias, nothing says what user data the images need.',
  fix: `set amiFamily to one of ${AMI_FAMILIES.join(', ')}.`,
});

const familyMatchesAlias = must<FamilyChoice>({
  reads: ['amiFamily', 'amiSelectorTerms'],
  holds: (spec) => ['Custom', aliasFamily(spec) ?? spec.amiFamily].includes(effectiveFamily(spec)),
  cel: "!has(self.amiFamily) || self.amiFamily == 'Custom' || self.amiSelectorTerms.all(t, !has(t.alias) || t.alias.startsWith(self.amiFamily.lowerAscii() + '@'))",
  at: 'amiFamily',
  cause: 'amiFamily is not the family of the alias.',
  fix: 'remove amiFamily, or set it to Custom to write all the user data yourself.',
});

export const nodeClassSpec = withRules(
  z.object({
    amiSelectorTerms,
    amiFamily: z
      .enum(AMI_FAMILIES)
      .optional()
      .describe('Decides the user data and default disks. An alias implies it.'),
    subnetSelectorTerms,
    securityGroupSelectorTerms,
    capacityReservationSelectorTerms: capacityReservationSelectorTerms.optional(),
    placementGroupSelector: placementGroupSelector.optional(),
    role: z.string().min(1).optional().describe("The nodes' IAM role. An instance profile is made for it."),
    instanceProfile: z.string().min(1).optional().describe('An existing instance profile, in place of role.'),
    tags: tags.optional().describe('EC2 tags for instances and what is made with them.'),
    userData: z.string().optional().describe("Merged with the family's own user data. With Custom, used as it is."),
    context: z.string().optional().describe('Passed on to CreateFleet.'),
    kubelet: kubelet.optional(),
    blockDeviceMappings: blockDeviceMappings.optional(),
    instanceStorePolicy: z.enum(['RAID0']).optional().describe('Uses local disks, striped, as ephemeral storage.'),
    metadataOptions,
    detailedMonitoring: z.boolean().optional().describe('Turns on CloudWatch metrics by the minute.'),
    associatePublicIPAddress: z.boolean().optional().describe('Unset, the subnet decides.'),
    ipPrefixCount: z.int().min(0).optional().describe('How many address prefixes the primary interface starts with.'),
    networkInterfaces: networkInterfaces.optional(),
    connectionTracking: connectionTracking.optional(),
    cpuOptions: z.object({ nestedVirtualization: toggle.optional() }).optional().describe('Processor features.'),
  }),
  [
    must({
      reads: [],
      holds: ({ role, instanceProfile }) => countSet(role, instanceProfile) === 1,
      cel: 'has(self.role) != has(self.instanceProfile)',
      at: 'role',
      cause: 'nodes need exactly one IAM identity.',
      fix: 'set either role or instanceProfile, and not both.',
    }),
    familyIsKnown,
    familyMatchesAlias,
    kubeletSuitsFamily,
  ],
);

const nodeClass = manifestOf('EC2NodeClass', nodeClassSpec, nodeClassStatus);

export type NodeClass = z.output<typeof nodeClass>;

export const readNodeClass: (raw: unknown) => Reading<NodeClass> = withCache((raw) => readManifest(nodeClass, raw));

/** The family that decides user data and default disks: `amiFamily`, or else the alias's. */
export function familyOf({ spec }: NodeClass): AmiFamily {
  return effectiveFamily(spec);
}
