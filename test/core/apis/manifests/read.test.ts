import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { readNodeClaim } from '../../../../core/apis/manifests/node-claim.ts';
import { familyOf, readNodeClass } from '../../../../core/apis/manifests/node-class.ts';
import { readNodeOverlay } from '../../../../core/apis/manifests/node-overlay.ts';
import { readNodePool } from '../../../../core/apis/manifests/node-pool.ts';
import { hasShared, SHARED } from '../../../shared.ts';
import { INVALID, VALID } from './cases.ts';
import { nodeClassRef, problemsIn, rawClass, rawOverlay, rawPool, valueIn } from './samples.ts';

const READERS = {
  NodePool: readNodePool,
  NodeClaim: readNodeClaim,
  EC2NodeClass: readNodeClass,
  NodeOverlay: readNodeOverlay,
};
const read = (raw) => READERS[raw.kind](raw);

test.each(VALID)('valid manifest %# ($kind) keeps its fields, and reads the same a second time', (raw) => {
  const value = valueIn(read(raw));
  expect(value).toMatchObject(JSON.parse(JSON.stringify(raw)));
  expect(valueIn(read(value))).toEqual(value);
});

test.each(INVALID)('%s: "%s"', (path, words, raw) => {
  const problems = problemsIn(read(raw));
  expect(problems).toEqual([expect.stringContaining(`${path}: `)]);
  expect(problems[0]).toContain(words);
});

test('defaults are filled in, also field by field', () => {
  const disruption = {
    consolidationPolicy: 'WhenEmptyOrUnderutilized',
    consolidateAfter: '0s',
    budgets: [{ nodes: '10%' }],
  };
  expect(valueIn(read(rawPool())).spec).toEqual({
    template: { spec: { nodeClassRef, requirements: [], expireAfter: '720h' } },
    disruption,
  });
  expect(valueIn(read(rawPool('disruption: {budgets: [{}]}'))).spec.disruption).toEqual(disruption);
  expect(valueIn(read(rawClass('metadataOptions: {httpTokens: optional}'))).spec.metadataOptions).toEqual({
    httpEndpoint: 'enabled',
    httpProtocolIPv6: 'disabled',
    httpPutResponseHopLimit: 1,
    httpTokens: 'optional',
  });
});

test('unquoted values and empty keys read as their tidy forms', () => {
  const pool = (q) =>
    rawPool(
      `disruption: {budgets: [{nodes: ${q}5${q}}]}`,
      `requirements: [{key: a, operator: Gt, values: [${q}2${q}]}]`,
      `labels: {gpu: ${q}true${q}}`,
    );
  expect(valueIn(read(pool('')))).toEqual(valueIn(read(pool('"'))));
  expect(valueIn(read(rawPool('limits:\ndisruption:')))).toEqual(valueIn(read(rawPool())));
  expect(valueIn(read(rawClass('tags: {centre: 1234}'))).spec.tags).toEqual({ centre: '1234' });
  expect(valueIn(read(rawOverlay('priceAdjustment: -0.5'))).spec.priceAdjustment).toBe('-0.5');
});

test('field faults and cross-field faults are reported together', () => {
  const raw = rawPool(
    '{replicas: 1, weight: 5, disruption: {budgets: [{nodes: [], schedule: "@daily"}]}}',
    '{expireafter: 1h, requirements: [{key: {}, operator: In}]}',
  );
  expect(problemsIn(read(raw)).map((problem) => problem.split(':')[0])).toEqual([
    'spec.template.spec.expireafter',
    'spec.template.spec.requirements[0].key',
    'spec.template.spec.requirements[0].values',
    'spec.disruption.budgets[0].nodes',
    'spec.disruption.budgets[0].duration',
    'spec.weight',
  ]);
});

test('a misspelt required field is one problem, not two', () => {
  expect(problemsIn(read(rawClass('{role: null, rol: nodes}')))).toEqual([expect.stringContaining('mean "role"')]);
  const { subnetSelectorTerms, ...spec } = rawClass().spec;
  const raw = { ...rawClass(), spec: { ...spec, subnetSelectorTerm: subnetSelectorTerms } };
  expect(problemsIn(read(raw))).toEqual([expect.stringContaining('mean "subnetSelectorTerms"')]);
});

test('an object from the API server reads, whatever its status holds', () => {
  const metadata = { name: 'default', uid: 'u', generation: 2, resourceVersion: '9', finalizers: ['a/b'] };
  const live = {
    ...rawPool(),
    metadata: { ...metadata, creationTimestamp: null, managedFields: [{ manager: 'kubectl' }] },
  };
  const status = { nodes: 3, conditions: [{ type: 'Ready', status: 'True' }] };
  expect(valueIn(read({ ...live, status: { ...status, newer: 1 } }))).toEqual({
    ...valueIn(read(rawPool())),
    metadata,
    status,
  });
  expect(valueIn(read({ ...live, status: { conditions: 5 } })).status).toBeUndefined();
});

test('any value in any place gives a reading with a cause and a fix, never an exception', () => {
  const oddities = [undefined, null, 1.5, 'x', true, [], [null], [[]], {}, { constructor: {} }];
  function* variants(value) {
    yield* oddities;
    if (typeof value !== 'object' || value === null) return;
    for (const key of Object.keys(value)) {
      for (const inner of variants(value[key])) yield Object.assign(structuredClone(value), { [key]: inner });
    }
  }
  const messages = VALID.flatMap((raw) => [...variants(raw)].flatMap((odd) => problemsIn(READERS[raw.kind](odd))));
  expect(messages.length).toBeGreaterThan(1000);
  expect(messages.filter((message) => /undefined|\[object/.test(message))).toEqual([]);
});

test.each([
  ['', 'AL2023'],
  ['amiFamily: Custom', 'Custom'],
  ['amiSelectorTerms: [{alias: windows2025@latest}]', 'Windows2025'],
])('the family of a class with "%s" is %s', (spec, family) => {
  expect(familyOf(valueIn(read(rawClass(spec))))).toBe(family);
});

test.skipIf(!hasShared)("Karpenter's examples read, but for the one with a version in its group", () => {
  const folder = `${SHARED}/real/pools`;
  const problems = readdirSync(folder).flatMap((file) =>
    parseAllDocuments(readFileSync(`${folder}/${file}`, 'utf8'))
      .flatMap((document) => document.toJS() ?? [])
      .flatMap((raw) => problemsIn(read(raw)).map((problem) => `${file} ${problem}`)),
  );
  expect(problems).toEqual([
    expect.stringMatching(
      /^windows-custom-userdata.yaml spec.template.spec.nodeClassRef.group: .* version: karpenter.k8s.aws/,
    ),
  ]);
});
