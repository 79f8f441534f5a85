import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readNodeClass } from '../../../../core/apis/manifests/node-class.ts';
import { attachmentLimitOf, attachmentsUnder } from '../../../../core/decide/instance-types/attachments.ts';
import { bundledCatalog } from '../../../../core/decide/instance-types/bundled.ts';
import { readCatalog } from '../../../../core/model/catalog.ts';
import { nodeClass } from '../../../scenarios/support/manifests.ts';
import { hasShared, SHARED } from '../../../shared.ts';

const recordOf = (name, more) => ({
  ...bundledCatalog().instanceTypes.find((it) => it.InstanceType === name),
  ...more,
});
const stating = (MaximumEbsAttachments, AttachmentLimitType) => ({
  EbsInfo: { MaximumEbsAttachments, AttachmentLimitType },
});
const disks = ['a', 'b', 'c'].map((letter) => ({ deviceName: `/dev/xvd${letter}`, ebs: { volumeSize: '20Gi' } }));

test.each([
  [
    'a shared limit, less the root volume and two more interfaces',
    recordOf('m5.xlarge', stating(27, 'shared')),
    {},
    24,
  ],
  ['a larger type needs fewer interfaces', recordOf('m5.4xlarge', stating(27, 'shared')), {}, 25],
  ['a dedicated limit, less the root volume', recordOf('m7i.xlarge', stating(48, 'dedicated')), {}, 47],
  ["less the class's own volumes", recordOf('m7i.xlarge'), { blockDeviceMappings: disks }, 29],
  ["less Bottlerocket's data volume", recordOf('m7i.xlarge'), { alias: 'bottlerocket@latest' }, 30],
  [
    'with no figure, instance store is allowed for',
    recordOf('m5.xlarge', { InstanceStorageInfo: { TotalSizeInGB: 150 } }),
    {},
    22,
  ],
  ['Xen', recordOf('m5.xlarge', { Hypervisor: 'xen' }), {}, 38],
])('%s', (_, record, spec, want) => {
  expect(attachmentsUnder(readNodeClass(nodeClass(spec)).value)(record)).toBe(want);
});

test.skipIf(!hasShared)("for a catalog without EC2's figures, no estimate is above them", () => {
  const { value } = readCatalog(JSON.parse(readFileSync(join(SHARED, 'bench/catalog.json'), 'utf8')));
  const over = value.instanceTypes.flatMap((record) => {
    const [estimate, real] = [{ ...record, EbsInfo: undefined }, record].map((it) => attachmentLimitOf(it).attachments);
    return estimate > real ? `${record.InstanceType}: ${estimate} > ${real}` : [];
  });
  expect(over).toEqual([]);
});
