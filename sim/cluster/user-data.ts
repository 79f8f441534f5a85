/** What a node makes of its user data, in any image family. */

import { parse as parseToml } from 'smol-toml';
import { parseAllDocuments } from 'yaml';
import type { Labels, Taint, TaintEffect } from '../../core/apis/kubernetes/objects.ts';

export interface KubeletSetup {
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly maxPods?: number;
}

interface NodeConfig {
  readonly spec?: {
    readonly kubelet?: {
      readonly flags?: readonly string[];
      readonly config?: { readonly maxPods?: number; readonly registerWithTaints?: readonly Taint[] };
    };
  };
}

interface BottlerocketSettings {
  readonly settings?: {
    readonly kubernetes?: {
      readonly 'node-labels'?: Labels;
      readonly 'node-taints'?: Readonly<Record<string, string | readonly string[]>>;
      readonly 'max-pods'?: number;
    };
  };
}

/** Undefined if nothing in it would join a cluster. */
export function readUserData(text: string): KubeletSetup | undefined {
  if (/^\[settings\.kubernetes[\].]/m.test(text)) return readBottlerocket(text);
  const bootstrapAt = Math.max(text.lastIndexOf('/etc/eks/bootstrap.sh'), text.lastIndexOf('Start-EKSBootstrap.ps1'));
  const configAt = text.lastIndexOf('kind: NodeConfig');
  if (bootstrapAt > configAt) return readFlags(text.slice(bootstrapAt));
  return configAt < 0 ? undefined : readNodeConfigs(text);
}

function readBottlerocket(text: string): KubeletSetup | undefined {
  let document: BottlerocketSettings;
  try {
    document = parseToml(text, { integersAsBigInt: 'asNeeded' });
  } catch {
    return undefined;
  }
  const {
    'node-labels': labels = {},
    'node-taints': byKey = {},
    'max-pods': maxPods,
  } = document.settings?.kubernetes ?? {};
  const taints = Object.entries(byKey).flatMap(([key, values]) =>
    [values].flat().map((rest) => readTaint(`${key}=${rest}`)),
  );
  return { labels: { ...labels }, taints, maxPods };
}

/** nodeadm merges the parts in order: later settings win, and flags add up. */
function readNodeConfigs(text: string): KubeletSetup | undefined {
  const boundary = /boundary="?([^"\s;]+)/.exec(text)?.[1];
  const parts = boundary ? text.split(`\n--${boundary}`).map((part) => part.slice(part.indexOf('\n\n'))) : [text];
  const documents = parts
    .filter((part) => part.includes('kind: NodeConfig'))
    .flatMap((part) => [...parseAllDocuments(part)]);
  const configs = documents.flatMap((document): NodeConfig[] => (document.errors.length > 0 ? [] : [document.toJS()]));
  if (configs.length === 0) return undefined;
  const kubelets = configs.flatMap((config) => config?.spec?.kubelet ?? []);
  const flags = readFlags(kubelets.flatMap((kubelet) => kubelet.flags ?? []).join(' '));
  const config = Object.assign({}, ...kubelets.map((kubelet) => kubelet.config));
  return {
    labels: flags.labels,
    taints: flags.taints.length > 0 ? flags.taints : (config.registerWithTaints ?? []),
    maxPods: flags.maxPods ?? config.maxPods,
  };
}

function readFlags(commandLine: string): KubeletSetup {
  const listed = (flag: string): string[] =>
    [...commandLine.matchAll(new RegExp(`--${flag}[= ]["']?([^"'\\s]+)`, 'g'))].flatMap(([, list = '']) =>
      list.split(','),
    );
  const maxPods = listed('max-pods').at(-1);
  return {
    labels: Object.fromEntries(listed('node-labels').map((pair) => [...pair.split('='), ''])),
    taints: listed('register-with-taints').map(readTaint),
    maxPods: maxPods === undefined ? undefined : Number(maxPods),
  };
}

/** From `key=value:effect`. */
function readTaint(text: string): Taint {
  const [pair = '', effect] = text.split(':');
  const [key = '', value] = pair.split('=');
  return { key, value: value || undefined, effect: effect as TaintEffect };
}
