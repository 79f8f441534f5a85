/** User data for Bottlerocket: TOML settings, merged with the class's own. */

import { parse, stringify, TomlError } from 'smol-toml';
import { groupBy } from '../../base/collections.ts';
import { describeError } from '../../base/errors.ts';
import { type Bootstrap, MAX_NESTING, UserDataError } from './model.ts';

type Table = Readonly<Record<string, unknown>>;

/** From this release on, `bind` knows for itself which directories to move. */
const SELF_BINDING_RELEASE = { major: 1, minor: 46 };
const EPHEMERAL_DIRECTORIES = ['/var/lib/containerd', '/var/lib/kubelet', '/var/log/pods'];

/** Integers are held as BigInt throughout, so that a user's `1.0` stays a float and a 64-bit value stays exact. */
export function bottlerocketUserData(bootstrap: Bootstrap): string {
  const settings = tableAt(parseCustom(bootstrap.custom), 'settings');
  const kubernetes = tableAt(settings, 'settings.kubernetes');
  const labels = { ...tableAt(kubernetes, 'settings.kubernetes.node-labels'), ...bootstrap.labels };
  const merged = {
    ...settings,
    kubernetes: { ...kubernetes, ...generatedSettings(bootstrap), 'node-labels': labels },
    ...(bootstrap.raid0 && {
      'bootstrap-commands': {
        ...tableAt(settings, 'settings.bootstrap-commands'),
        '000-mount-instance-storage': mountInstanceStorage(bootstrap.imageName),
      },
    }),
  };
  return writeToml({ settings: merged });
}

/** Dotted keys nest without the parser noticing, so this is where their depth shows. */
function writeToml(document: Table): string {
  try {
    return stringify(document, { numbersAsFloat: true, maxDepth: MAX_NESTING });
  } catch (cause) {
    const message = `spec.userData: ${describeError(cause)}. Fix: nest settings at most ${MAX_NESTING} levels deep.`;
    throw new UserDataError('InvalidUserData', message, { cause });
  }
}

function generatedSettings({ access, taints, kubelet }: Bootstrap): Table {
  const taintsByKey = [...groupBy(taints, ({ key }) => key)].map(([key, sameKey]) => [
    key,
    sameKey.map(({ value = '', effect }) => `${value}:${effect}`),
  ]);
  const gracePeriod = kubelet.evictionMaxPodGracePeriod;
  const settings = {
    'cluster-name': access.name,
    'api-server': access.endpoint,
    'cluster-certificate': access.certificateAuthority,
    'cluster-dns-ip': kubelet.clusterDNS?.[0],
    'max-pods': BigInt(kubelet.maxPods),
    'node-taints': Object.fromEntries(taintsByKey),
    'system-reserved': kubelet.systemReserved,
    'kube-reserved': kubelet.kubeReserved,
    'eviction-hard': kubelet.evictionHard,
    'eviction-soft': kubelet.evictionSoft,
    'eviction-soft-grace-period': kubelet.evictionSoftGracePeriod,
    'eviction-max-pod-grace-period': gracePeriod === undefined ? undefined : BigInt(gracePeriod),
    'image-gc-high-threshold-percent': kubelet.imageGCHighThresholdPercent?.toString(),
    'image-gc-low-threshold-percent': kubelet.imageGCLowThresholdPercent?.toString(),
    'cpu-cfs-quota-enforced': kubelet.cpuCFSQuota,
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

function mountInstanceStorage(imageName: string): Table {
  const [, major = '0', minor = '0'] = /-v(\d+)\.(\d+)\.\d+/.exec(imageName) ?? [];
  const order = Number(major) - SELF_BINDING_RELEASE.major || Number(minor) - SELF_BINDING_RELEASE.minor;
  const directories = order >= 0 ? [] : ['--dirs', ...EPHEMERAL_DIRECTORIES];
  const commands = [
    ['apiclient', 'ephemeral-storage', 'init'],
    ['apiclient', 'ephemeral-storage', 'bind', ...directories],
  ];
  return { commands, essential: true, mode: 'always' };
}

function parseCustom(custom: string): Table {
  try {
    return parse(custom, { integersAsBigInt: true, maxDepth: MAX_NESTING });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const [cause] = error.message.split('\n');
    const message = `spec.userData, line ${error.line}: ${cause}. Fix: write Bottlerocket's settings as TOML.`;
    throw new UserDataError('InvalidUserData', message, { cause: error });
  }
}

/** The table that the last step of `path` names in `parent`. */
function tableAt(parent: Table, path: string): Table {
  const value = parent[path.slice(path.lastIndexOf('.') + 1)] ?? {};
  if (typeof value === 'object' && !Array.isArray(value) && !(value instanceof Date)) return { ...value };
  throw new UserDataError('InvalidUserData', `spec.userData: ${path} is not a table. Fix: write it as [${path}].`);
}
