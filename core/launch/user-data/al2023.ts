import { isMap, parseDocument, stringify } from 'yaml';
import { nodeLabelsFlag } from './kubelet-flags.ts';
import { customParts, mimePart, multipart, SHELL_SCRIPT } from './mime.ts';
import { type Bootstrap, UserDataError } from './model.ts';

const NODE_CONFIG = 'application/node.eks.aws';

/** nodeadm merges the NodeConfig parts in order, so the generated one comes last and wins. */
export function al2023UserData(bootstrap: Bootstrap): string {
  return multipart([...customParts(bootstrap.custom, typeOf), mimePart(NODE_CONFIG, nodeConfig(bootstrap))]);
}

function typeOf(text: string): string {
  // A script such as `echo step: one` is also a YAML mapping, and its first line is a YAML comment.
  if (text.trimStart().startsWith('#!')) return SHELL_SCRIPT;
  const { contents, errors } = parseDocument(text);
  const fault = errors.find(({ code }) => code !== 'MULTIPLE_DOCS' && code !== 'DUPLICATE_KEY');
  if (fault && /^kind:\s*["']?NodeConfig/m.test(text)) {
    const [cause] = fault.message.split(':\n');
    throw new UserDataError('InvalidUserData', `spec.userData: ${cause}. Fix: correct the NodeConfig's YAML.`);
  }
  return !fault && isMap(contents) ? NODE_CONFIG : SHELL_SCRIPT;
}

function nodeConfig({ access, labels, taints, kubelet, raid0 }: Bootstrap): string {
  if (!access.serviceCidr) {
    throw new UserDataError(
      'ClusterCIDRResolutionFailed',
      `AL2023 needs the service CIDR, and EKS gives none for cluster ${access.name}. Fix: wait until it is active.`,
    );
  }
  const spec = {
    cluster: {
      name: access.name,
      apiServerEndpoint: access.endpoint,
      certificateAuthority: access.certificateAuthority,
      cidr: access.serviceCidr,
    },
    instance: raid0 ? { localStorage: { strategy: 'RAID0' } } : undefined,
    kubelet: { config: { ...kubelet, registerWithTaints: taints }, flags: [nodeLabelsFlag(labels)] },
  };
  // nodeadm reads YAML 1.1, where a bare `yes` or `on` is a boolean.
  return stringify(
    { apiVersion: 'node.eks.aws/v1alpha1', kind: 'NodeConfig', spec },
    { compat: 'yaml-1.1', blockQuote: false, lineWidth: 0, sortMapEntries: true, aliasDuplicateObjects: false },
  );
}
