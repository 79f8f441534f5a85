/** What each family of images is like, and which of a class's images a type boots. */

import type { Labels } from '../../apis/kubernetes/objects.ts';
import { matchesSelector } from '../../apis/kubernetes/selectors.ts';
import { familyOf, type NodeClass } from '../../apis/manifests/node-class.ts';
import type { Image } from '../../model/resolved-class.ts';

/** The image that an instance type or node with these labels boots. */
export function imageFor(images: readonly Image[], labels: Labels): Image | undefined {
  return images.find(({ requirements }) => matchesSelector({ matchExpressions: requirements }, labels));
}

export const MI = 1024 ** 2;
export const GI = 1024 ** 3;

/** How an image family sizes its nodes. */
export interface FamilyTraits {
  /** Set on Windows, and only there. */
  readonly windowsBuild?: string;
  /** Where absent, the type's addresses decide. */
  readonly defaultPods?: number;
  readonly honoursPodsPerCore: boolean;
  /** Otherwise memory is reserved for as many pods as the type has addresses, whatever the kubelet allows. */
  readonly reservesForMaxPods: boolean;
  /** The device that holds pods' storage. Where absent, it is the last one mapped. */
  readonly storageDevice?: string;
  readonly defaultStorageBytes: number;
}

const CUSTOM: FamilyTraits = { honoursPodsPerCore: true, reservesForMaxPods: false, defaultStorageBytes: 20 * GI };
const AMAZON_LINUX: FamilyTraits = { ...CUSTOM, storageDevice: '/dev/xvda' };
const WINDOWS: FamilyTraits = {
  defaultPods: 110,
  honoursPodsPerCore: true,
  reservesForMaxPods: true,
  storageDevice: '/dev/sda1',
  defaultStorageBytes: 50 * GI,
};

const TRAITS: Readonly<Record<ReturnType<typeof familyOf>, FamilyTraits>> = {
  AL2: AMAZON_LINUX,
  AL2023: AMAZON_LINUX,
  Bottlerocket: { ...CUSTOM, honoursPodsPerCore: false, reservesForMaxPods: true, storageDevice: '/dev/xvdb' },
  Custom: CUSTOM,
  Windows2019: { ...WINDOWS, windowsBuild: '10.0.17763' },
  Windows2022: { ...WINDOWS, windowsBuild: '10.0.20348' },
  Windows2025: { ...WINDOWS, windowsBuild: '10.0.26100' },
};

export function traitsOf(nodeClass: NodeClass): FamilyTraits {
  return TRAITS[familyOf(nodeClass)];
}
