import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { formatDiagnostic } from '../../cli/diagnostics.ts';
import { inspectInput } from '../../cli/input/load.ts';

export const NODE_CLASS = `apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  role: node
  amiSelectorTerms:
    - alias: al2023@latest
  subnetSelectorTerms:
    - tags: {tier: private}
  securityGroupSelectorTerms:
    - tags: {tier: nodes}
`;

export const NODE_POOL = `apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: general
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, m5.xlarge]}
`;

export const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: main
          image: pause
          resources:
            requests:
              cpu: 500m
`;

export const documents = (...texts) => texts.join('---\n');

/** Writes the files to a folder that goes when the test ends. An object is written as JSON. */
export function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), 'tenon-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(
      join(folder, name),
      typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    );
  }
  return folder;
}

/** Loads the files, each as an argument of its own unless `paths` says otherwise, and gives the diagnostics as printed. */
export async function inspect(files, paths = Object.keys(files)) {
  const folder = folderWith(files);
  const input = await inspectInput(paths.map((path) => join(folder, path)));
  const print = (diagnostics) => diagnostics.flatMap(formatDiagnostic).join('\n').replaceAll(`${folder}/`, '');
  return { ...input, errors: print(input.errors), warnings: print(input.warnings) };
}

export const inspectText = (text) => inspect({ 'in.yaml': text });
