import { expect, test } from 'vitest';
import { HASH_VERSION, nodeClassHash, nodePoolHash } from '../../../../core/apis/manifests/hashes.ts';
import { readNodeClass } from '../../../../core/apis/manifests/node-class.ts';
import { readNodePool } from '../../../../core/apis/manifests/node-pool.ts';
import { rawClass, rawPool, valueIn } from './samples.ts';

const ofPool = (...parts) => nodePoolHash(valueIn(readNodePool(rawPool(...parts))));
const ofClass = (spec = '', authority = 'ca') => nodeClassHash(valueIn(readNodeClass(rawClass(spec))), authority);

test('a hash changes only together with its version, or an upgrade would replace every node', () => {
  expect([HASH_VERSION, ofPool(), ofClass()]).toMatchInlineSnapshot(`
    [
      "tenon-1",
      "6628f23102e32054",
      "15326af2d9d87264",
    ]
  `);
});

test.each([
  ['{weight: 5, limits: {cpu: 1}, disruption: {consolidateAfter: 1h}}', '', ''],
  ['replicas: 2', '', ''],
  ['', 'requirements: [{key: a, operator: Exists, minValues: 2}]', ''],
  ['', '{taints: [], expireAfter: 720h0m0s}', '{labels: {}, annotations: {}}'],
])('no pool drift from %s %s %s', (...parts) => {
  expect(ofPool(...parts)).toBe(ofPool());
});

test('each field of the template gives a hash of its own', () => {
  const specs = [
    '',
    'taints: [{key: a, effect: NoSchedule}]',
    'startupTaints: [{key: a, effect: NoSchedule}]',
    'nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: other}',
    'expireAfter: Never',
    'expireAfter: 0s',
    'terminationGracePeriod: 0s',
  ];
  const metadata = ['labels: {a: b}', 'labels: {a: ""}', 'annotations: {a: b}'];
  const hashes = [...specs.map((spec) => ofPool('', spec)), ...metadata.map((fields) => ofPool('', '', fields))];
  expect(new Set(hashes).size).toBe(hashes.length);
});

test('order and empty values do not count', () => {
  expect(
    ofPool(
      '',
      'taints: [{key: a, effect: NoSchedule, value: ""}, {key: b, effect: NoExecute}]',
      'labels: {a: b, c: d}',
    ),
  ).toBe(ofPool('', 'taints: [{key: b, effect: NoExecute}, {key: a, effect: NoSchedule}]', 'labels: {c: d, a: b}'));
  expect(ofClass('blockDeviceMappings: [{deviceName: a, rootVolume: false}, {deviceName: b}]')).toBe(
    ofClass('blockDeviceMappings: [{deviceName: b}, {deviceName: a}]'),
  );
});

test.each([
  'amiSelectorTerms: [{alias: al2023@v20260101}]',
  '{amiFamily: AL2023, amiSelectorTerms: [{id: ami-1}]}',
  '{subnetSelectorTerms: [{id: subnet-1}], securityGroupSelectorTerms: [{id: sg-1}]}',
  '{capacityReservationSelectorTerms: [{id: cr-1}], ipPrefixCount: 2}',
  '{userData: "", tags: {}, kubelet: {clusterDNS: []}, detailedMonitoring: false, metadataOptions: {}}',
])('no class drift from %s', (spec) => {
  expect(ofClass(spec)).toBe(ofClass());
});

test('whatever changes the machine gives a hash of its own', () => {
  const hashes = [
    '',
    'role: other',
    'userData: echo',
    'tags: {a: b}',
    'amiSelectorTerms: [{alias: bottlerocket@latest}]',
    'placementGroupSelector: {name: a}',
    'metadataOptions: {httpPutResponseHopLimit: 2}',
    'associatePublicIPAddress: false',
    'kubelet: {cpuCFSQuota: false}',
    'kubelet: {evictionHard: {memory.available: 5%}}',
    'blockDeviceMappings: [{ebs: {volumeSize: 1Gi}}]',
    'blockDeviceMappings: [{ebs: {volumeSize: 1Gi, deleteOnTermination: false}}]',
  ].map((spec) => ofClass(spec));
  expect(new Set([...hashes, ofClass('', 'rotated')]).size).toBe(hashes.length + 1);
});
