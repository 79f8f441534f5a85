import { expect, test } from 'vitest';
import { uniqueName } from './moto.ts';

/**
 * `create` gives the port, the `subnet` ({id, zone}) and `imageId` to launch with, and `settle()`, which waits until
 * EC2's lists have caught up. `moto` skips what moto gets wrong: repeated client tokens, and a missing template's error.
 */
export function fleetContract(create, { moto = false } = {}) {
  async function prepared(market = 'on-demand') {
    const { fleet, subnet, imageId, settle } = await create();
    const tags = { 'tenon.sh/deployment': uniqueName() };
    const template = { name: `tenon.sh/${uniqueName()}`, data: { ImageId: imageId }, tags };
    const override = { instanceType: 'm5.large', zone: subnet.zone, subnetId: subnet.id, imageId, priority: 1 };
    const strategy = market === 'spot' ? 'price-capacity-optimized' : 'lowest-price';
    const request = {
      clientToken: uniqueName(),
      market,
      strategy,
      templates: [{ name: template.name, overrides: [override] }],
      tags,
    };
    await fleet.createLaunchTemplate(template);
    await settle();
    return { fleet, settle, tags, template, override, request };
  }

  test.each(['on-demand', 'spot'])(
    'a fleet launches one %s instance, which its ID and its tags find',
    async (market) => {
      const { fleet, settle, tags, request, override } = await prepared(market);
      const reply = await fleet.createFleet(request);
      expect(reply).toMatchObject({ kind: 'answered', instance: { instanceType: 'm5.large' }, errors: [] });
      await settle();
      const { priority: _, ...placed } = override;
      const instance = await fleet.describeInstance(reply.instance.id);
      expect(instance).toMatchObject({
        ...placed,
        id: reply.instance.id,
        state: 'running',
        spot: market === 'spot',
        tags,
      });
      expect(await fleet.listInstances(tags)).toEqual([instance]);
      expect(await fleet.listInstances({ ...tags, other: 'tag' })).toEqual([]);
    },
  );

  test('a later tag is added, and a terminated instance is still listed', async () => {
    const { fleet, settle, tags, request } = await prepared();
    const { id } = (await fleet.createFleet(request)).instance;
    await settle();
    await fleet.tagInstance(id, { Name: 'node' });
    expect(await fleet.terminateInstance(id)).toMatch(/^(shutting-down|terminated)$/);
    await settle();
    expect(await fleet.listInstances(tags)).toMatchObject([
      { id, state: 'terminated', tags: { ...tags, Name: 'node' } },
    ]);
    expect(await fleet.terminateInstance(id)).toMatch(/^(shutting-down|terminated)$/);
  });

  test('an instance that EC2 does not know is no error', async () => {
    const { fleet } = await create();
    expect(await fleet.describeInstance('i-0123456789abcdef0')).toBeUndefined();
    expect(await fleet.terminateInstance('i-0123456789abcdef0')).toBe('unknown');
  });

  test('a template can be created twice, and a fleet that names a deleted one is refused', async () => {
    const { fleet, settle, tags, template, request } = await prepared();
    await fleet.createLaunchTemplate(template);
    expect(await fleet.listLaunchTemplates(tags)).toEqual([{ name: template.name, createdAt: expect.any(Number) }]);
    await fleet.deleteLaunchTemplate(template.name);
    await settle();
    expect(await fleet.listLaunchTemplates(tags)).toEqual([]);
    expect(await fleet.createFleet(request)).toMatchObject({
      kind: 'refused',
      code: 'InvalidLaunchTemplateName.NotFoundException',
    });
  });

  test.skipIf(moto)('deleting a template that is gone is no error', async () => {
    const { fleet } = await create();
    await expect(fleet.deleteLaunchTemplate('tenon.sh/gone')).resolves.toBeUndefined();
  });

  test.skipIf(moto)('a repeated request launches once, and its token fits no other', async () => {
    const { fleet, settle, tags, request } = await prepared();
    const first = await fleet.createFleet(request);
    expect((await fleet.createFleet(request)).instance).toEqual(first.instance);
    const changed = await fleet.createFleet({ ...request, strategy: 'prioritized' });
    expect(changed).toMatchObject({ kind: 'refused', code: 'IdempotentParameterMismatch' });
    await settle();
    expect(await fleet.listInstances(tags)).toHaveLength(1);
  });
}
