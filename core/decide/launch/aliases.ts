/** Where AWS publishes the images behind each alias, and which instance types each is for. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import type { Requirement } from '../../apis/kubernetes/objects.ts';

export const GPU_COUNT = 'karpenter.k8s.aws/instance-gpu-count';
export const ACCELERATOR_COUNT = 'karpenter.k8s.aws/instance-accelerator-count';

const VARIANTS = {
  standard: [
    { key: GPU_COUNT, operator: 'DoesNotExist' },
    { key: ACCELERATOR_COUNT, operator: 'DoesNotExist' },
  ],
  nvidia: [{ key: GPU_COUNT, operator: 'Exists' }],
  neuron: [{ key: ACCELERATOR_COUNT, operator: 'Exists' }],
} as const;

const WINDOWS_BUILDS: Readonly<Record<string, string>> = { 2019: '10.0.17763', 2022: '10.0.20348', 2025: '10.0.26100' };
const LAST_MINOR_WITH_AL2 = 32;
const FIRST_MINOR_WITH_WINDOWS_2025 = 35;

interface AliasParameter {
  readonly path: string;
  /** The image serves types that meet any one of these, given the right architecture. */
  readonly uses: readonly (readonly Requirement[])[];
}

/** The SSM parameters of an alias such as `al2023@v20240807`, for a Kubernetes version such as `1.34`. */
export function aliasParameters(alias: string, kubernetes: string): AliasParameter[] {
  const [family = '', version = 'latest'] = alias.split('@');
  const eks = `/aws/service/eks/optimized-ami/${kubernetes}`;
  const release = (name: string) => (version === 'latest' ? 'recommended' : `${name}-${kubernetes}-${version}`);
  const parameter = (folder: string, ...variants: (keyof typeof VARIANTS)[]): AliasParameter => ({
    path: `${folder}/image_id`,
    uses: variants.map((variant) => VARIANTS[variant]),
  });

  if (family === 'al2023') {
    const of = (arch: string, variant: keyof typeof VARIANTS) =>
      parameter(
        `${eks}/amazon-linux-2023/${arch}/${variant}/${release(`amazon-eks-node-al2023-${arch}-${variant}`)}`,
        variant,
      );
    return [
      of('x86_64', 'standard'),
      of('x86_64', 'nvidia'),
      of('x86_64', 'neuron'),
      of('arm64', 'standard'),
      of('arm64', 'nvidia'),
    ];
  }
  if (family === 'al2') {
    return [
      parameter(`${eks}/amazon-linux-2/${release('amazon-eks-node')}`, 'standard'),
      parameter(`${eks}/amazon-linux-2-arm64/${release('amazon-eks-arm64-node')}`, 'standard'),
      parameter(`${eks}/amazon-linux-2-gpu/${release('amazon-eks-gpu-node')}`, 'nvidia', 'neuron'),
    ];
  }
  if (family === 'bottlerocket') {
    const folder = (flavour: string, arch: string) =>
      `/aws/service/bottlerocket/aws-k8s-${kubernetes}${flavour}/${arch}/${version.replace(/^v/, '')}`;
    return [
      parameter(folder('', 'x86_64'), 'standard', 'neuron'),
      parameter(folder('', 'arm64'), 'standard'),
      parameter(folder('-nvidia', 'x86_64'), 'nvidia'),
      parameter(folder('-nvidia', 'arm64'), 'nvidia'),
    ];
  }
  const year = family.replace('windows', '');
  const windows: Requirement[] = [
    { key: LABEL.os, operator: 'In', values: ['windows'] },
    { key: LABEL.windowsBuild, operator: 'In', values: [WINDOWS_BUILDS[year] ?? year] },
  ];
  const folder = `/aws/service/ami-windows-latest/Windows_Server-${year}-English-Core-EKS_Optimized-${kubernetes}`;
  return [{ path: `${folder}/image_id`, uses: [windows] }];
}

/** The cause and the fix, if AWS publishes no such images for this Kubernetes version. */
export function whyUnsupported(alias: string, kubernetes: string): string | undefined {
  const minor = Number(kubernetes.split('.')[1]);
  if (alias.startsWith('al2@') && minor > LAST_MINOR_WITH_AL2) {
    return `AL2 has no images for Kubernetes ${kubernetes}. Fix: use al2023 or bottlerocket.`;
  }
  if (alias.startsWith('windows2025@') && minor < FIRST_MINOR_WITH_WINDOWS_2025) {
    return `Windows 2025 has no images for Kubernetes ${kubernetes}. Fix: use windows2022, or upgrade to 1.${FIRST_MINOR_WITH_WINDOWS_2025}.`;
  }
  return undefined;
}
