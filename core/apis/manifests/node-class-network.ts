/** An EC2NodeClass's metadata options, network interfaces and connection tracking. */

import * as z from 'zod';
import { countSet } from './fields.ts';
import { must, withRules } from './rules.ts';

export const toggle = z.enum(['enabled', 'disabled']);

const metadataFields = z.object({
  httpEndpoint: toggle.default('enabled'),
  httpProtocolIPv6: toggle.default('disabled'),
  httpPutResponseHopLimit: z.int().min(1).max(64).default(1).describe('At 1, only host-network pods can reach it.'),
  httpTokens: z.enum(['required', 'optional']).default('required').describe('"required" allows only IMDSv2.'),
});

export const metadataOptions = metadataFields
  .prefault(metadataFields.parse({}))
  .describe('Access to the instance metadata service.');

const networkInterface = z.object({
  networkCardIndex: z.int().min(0),
  deviceIndex: z.int().min(0),
  interfaceType: z.enum(['interface', 'efa-only']),
});

export const networkInterfaces = withRules(z.array(networkInterface).max(150), [
  must({
    holds: (all) =>
      all.length === 0 ||
      all.some((one) => one.networkCardIndex === 0 && one.deviceIndex === 0 && one.interfaceType === 'interface'),
    cel: "size(self) == 0 || self.exists(i, i.networkCardIndex == 0 && i.deviceIndex == 0 && i.interfaceType == 'interface')",
    cause: 'there is no primary interface.',
    fix: 'add one with networkCardIndex 0, deviceIndex 0 and interfaceType "interface".',
  }),
  must({
    holds: (all) => areDistinct(all.map((one) => `${one.networkCardIndex}/${one.deviceIndex}`)),
    cel: 'self.all(a, self.exists_one(b, a.networkCardIndex == b.networkCardIndex && a.deviceIndex == b.deviceIndex))',
    cause: 'two interfaces have the same networkCardIndex and deviceIndex.',
    fix: 'give each its own pair.',
  }),
  must({
    holds: (all) =>
      areDistinct(all.filter((one) => one.interfaceType === 'efa-only').map((one) => one.networkCardIndex)),
    cel: "self.all(a, a.interfaceType != 'efa-only' || self.exists_one(b, b.interfaceType == 'efa-only' && a.networkCardIndex == b.networkCardIndex))",
    cause: 'a network card has more than one efa-only interface.',
    fix: 'keep one for each networkCardIndex.',
  }),
]).describe('The interfaces to attach at launch.');

export const connectionTracking = withRules(
  z.object({
    tcpEstablishedTimeout: z.int().min(60).max(432_000).optional(),
    udpStreamTimeout: z.int().min(60).max(180).optional(),
    udpTimeout: z.int().min(30).max(60).optional(),
  }),
  [
    must({
      reads: [],
      holds: (timeouts) => countSet(...Object.values(timeouts)) > 0,
      cel: 'has(self.tcpEstablishedTimeout) || has(self.udpStreamTimeout) || has(self.udpTimeout)',
      cause: 'no timeout is set.',
      fix: 'set tcpEstablishedTimeout, udpStreamTimeout or udpTimeout, or remove connectionTracking.',
    }),
  ],
).describe('How many seconds an idle connection stays tracked.');

function areDistinct(values: readonly unknown[]): boolean {
  return new Set(values).size === values.length;
}
