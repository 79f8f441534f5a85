import { expect, test } from 'vitest';
import { imageFor } from '../../../../core/decide/instance-types/image-family.ts';
import { resolveAlias, resolveImageTerms } from '../../../../core/providers/node-class/images.ts';
import { imageIdAt, imageRecord, scriptedAccount } from '../../decide/launch/account.ts';
import { ACCESS, classObject } from '../../decide/launch/fixtures.ts';

const X86 = { 'kubernetes.io/arch': 'amd64' };
const ARM = { 'kubernetes.io/arch': 'arm64' };
const GPU = { 'karpenter.k8s.aws/instance-gpu-count': '1' };
const NEURON = { ...X86, 'karpenter.k8s.aws/instance-accelerator-count': '1' };
const WINDOWS = { ...X86, 'kubernetes.io/os': 'windows', 'node.kubernetes.io/windows-build': '10.0.20348' };
const EKS = 'eks/optimized-ami/1.32';

test.each([
  ['al2023@latest', X86, `${EKS}/amazon-linux-2023/x86_64/standard/recommended`],
  ['al2023@latest', NEURON, `${EKS}/amazon-linux-2023/x86_64/neuron/recommended`],
  [
    'al2023@v20250101',
    { ...ARM, ...GPU },
    `${EKS}/amazon-linux-2023/arm64/nvidia/amazon-eks-node-al2023-arm64-nvidia-1.32-v20250101`,
  ],
  ['al2@latest', X86, `${EKS}/amazon-linux-2/recommended`],
  ['al2@v20250101', ARM, `${EKS}/amazon-linux-2-arm64/amazon-eks-arm64-node-1.32-v20250101`],
  ['al2@v20250101', NEURON, `${EKS}/amazon-linux-2-gpu/amazon-eks-gpu-node-1.32-v20250101`],
  ['al2@latest', { ...ARM, ...GPU }, undefined],
  ['bottlerocket@latest', NEURON, 'bottlerocket/aws-k8s-1.32/x86_64/latest'],
  ['bottlerocket@v1.46.0', { ...ARM, ...GPU }, 'bottlerocket/aws-k8s-1.32-nvidia/arm64/1.46.0'],
  ['windows2022@latest', WINDOWS, 'ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.32'],
  ['windows2019@latest', WINDOWS, undefined],
])('%s on %j boots %s', async (alias, labels, folder) => {
  const { value } = await resolveAlias(scriptedAccount().context, alias, '1.32');
  expect(imageFor(value, labels)?.id).toBe(folder && imageIdAt(`/aws/service/${folder}/image_id`));
});

test('SSM_PREFIX goes before each path, and a missing variant is skipped', async () => {
  const { context, account } = scriptedAccount([], { SSM_PREFIX: '/mirror/' });
  account.getParameter.mockImplementation(async (path) =>
    /^\/mirror\/aws\/.*standard/.test(path) ? imageIdAt(path) : undefined,
  );
  expect((await resolveAlias(context, 'al2023@latest', '1.34')).value).toHaveLength(2);
});

test('terms become queries, and a name alone is trusted only from self and amazon', async () => {
  const { context, account } = scriptedAccount();
  account.getParameter.mockImplementation(async (name) => ({ '/good': 'ami-2\n', '/bad': 'hello' })[name]);
  const parameters = ['/good', '/bad', '/missing'].map((ssmParameter) => ({ ssmParameter }));
  await resolveImageTerms(context, [
    { id: 'ami-1' },
    ...parameters,
    { name: 'n-*' },
    { name: 'm', owner: '1' },
    { tags: { a: 'b' } },
  ]);
  expect(account.findImages.mock.calls.flat()).toEqual([
    { ids: ['ami-1', 'ami-2'] },
    { name: 'n-*', owners: ['self', 'amazon'] },
    { name: 'm', owners: ['1'] },
    { tags: { a: 'b' } },
  ]);
});

test('each architecture keeps one image: not deprecated, then newest, then the greater name', async () => {
  const { context, account, clock } = scriptedAccount();
  account.findImages.mockResolvedValue([
    imageRecord('deprecated', { createdAt: 9, deprecatedAt: clock.now() }),
    imageRecord('z-old', { createdAt: 1 }),
    imageRecord('a', { createdAt: 5 }),
    imageRecord('b', { createdAt: 5, deprecatedAt: clock.now() + 1 }),
    imageRecord('arm64-only', { createdAt: 7, deprecatedAt: 0 }),
    imageRecord('mac', { createdAt: 8, architecture: 'x86_64_mac' }),
  ]);
  expect((await resolveImageTerms(context, [{ name: '*' }])).value).toMatchObject([
    { id: 'arm64-only', deprecated: true },
    { id: 'b', deprecated: false },
  ]);
});

test.each([
  ['after a day', 24 * 60, () => {}],
  [
    'half an hour after its image is deprecated',
    30,
    ({ findImages }) =>
      findImages.mockImplementationOnce(async ({ ids }) => ids.map((id) => imageRecord(id, { deprecatedAt: 0 }))),
  ],
  [
    'when the cluster is upgraded',
    5,
    ({ describeCluster }) => describeCluster.mockResolvedValue({ ...ACCESS, version: '1.35' }),
  ],
])('@latest moves on %s', async (_, minutes, arrange) => {
  const { refresh, account, stored } = scriptedAccount([classObject()]);
  await refresh();
  account.getParameter.mockResolvedValue('ami-new');
  arrange(account);
  expect(await refresh({ afterMinutes: minutes - 1 })).toBe(false);
  expect(await refresh({ afterMinutes: 30 })).toBe(true);
  expect(imageFor((await stored()).resolution.images, X86).id).toBe('ami-new');
});
