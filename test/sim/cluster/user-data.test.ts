import { expect, test } from 'vitest';
import { renderUserData } from '../../../core/decide/user-data/render.ts';
import { readUserData } from '../../../sim/cluster/user-data.ts';

const labels = { 'karpenter.sh/nodepool': 'default', team: '' };
const taints = [
  { key: 'gpu', value: 'yes', effect: 'NoSchedule' },
  { key: 'karpenter.sh/unregistered', effect: 'NoExecute' },
];
const access = {
  name: 'c',
  endpoint: 'https://cluster.invalid',
  certificateAuthority: 'Y2E=',
  serviceCidr: '10.100.0.0/16',
  version: '1.32',
};
const bootstrap = { access, labels, taints, kubelet: { maxPods: 29 }, raid0: false, imageName: 'image', custom: '' };

test.each(['AL2023', 'AL2', 'Bottlerocket', 'Windows2022'])('a node boots from the user data of %s', (family) => {
  expect(readUserData(renderUserData(family, bootstrap))).toEqual({ labels, taints, maxPods: 29 });
});

test("a user's own NodeConfig adds labels, and loses to the generated one otherwise", () => {
  const custom = 'kind: NodeConfig\nspec:\n  kubelet:\n    config: {maxPods: 5}\n    flags: [--node-labels=own=1]\n';
  expect(readUserData(renderUserData('AL2023', { ...bootstrap, custom }))).toEqual({
    labels: { ...labels, own: '1' },
    taints,
    maxPods: 29,
  });
});

test('a script that does not join gives no node', () => {
  expect(readUserData('#!/bin/bash\necho hello\n')).toBeUndefined();
});
