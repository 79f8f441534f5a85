import { readFileSync } from 'node:fs';
import { readNodeClass } from '../../../../core/apis/manifests/node-class.ts';
import { describeProblems } from '../../../../core/apis/manifests/reading.ts';
import { assumedResolution } from '../../../../core/decide/instance-types/assumed.ts';
import { bundledCatalog } from '../../../../core/decide/instance-types/bundled.ts';
import { instanceTypesFor } from '../../../../core/decide/instance-types/instance-types.ts';
import { readCatalog } from '../../../../core/model/catalog.ts';
import { readSettings } from '../../../../core/model/settings.ts';
import { SHARED } from '../../../shared.ts';

export function valid(reading) {
  if (!reading.ok) throw new Error(describeProblems(reading.problems));
  return reading.value;
}

export const readShared = (name) => JSON.parse(readFileSync(`${SHARED}/bench/${name}.json`, 'utf8'));
export const sharedCatalog = () => valid(readCatalog(readShared('catalog')));

export const settingsWith = (variables = {}) =>
  readSettings({ CLUSTER_NAME: 'test', DEPLOYMENT_ID: 'test', AWS_REGION: 'us-east-1', ...variables });

export function typesOf({
  catalog = bundledCatalog(),
  alias = 'al2023',
  spec = {},
  resolved = {},
  variables = {},
  ...rest
} = {}) {
  const nodeClass = valid(
    readNodeClass({
      apiVersion: 'karpenter.k8s.aws/v1',
      kind: 'EC2NodeClass',
      metadata: { name: 'default' },
      spec: {
        role: 'node',
        amiSelectorTerms: [{ alias: `${alias}@latest` }],
        subnetSelectorTerms: [{ id: 'subnet-0a' }],
        securityGroupSelectorTerms: [{ id: 'sg-0a' }],
        ...spec,
      },
    }),
  );
  const resolution = { ...assumedResolution(catalog, nodeClass), ...resolved };
  const settings = settingsWith(variables);
  return instanceTypesFor({ catalog, nodeClass, resolution, shortages: [], learned: [], settings, ...rest });
}

export const typeOf = (name, given = {}) => typesOf(given).find((type) => type.name === name);

/** The bundled table, as a file that lacks one type's prices. */
export function catalogWithoutPriceOf(name) {
  const catalog = bundledCatalog();
  const offerings = catalog.offerings.map((each) =>
    each.instanceType === name ? { ...each, price: undefined } : each,
  );
  return valid(readCatalog({ ...catalog, offerings }));
}
