import type { ResolvedClass } from '../../model/resolved-class.ts';
import { isIpv6 } from './subnets.ts';

interface Slot {
  readonly networkCardIndex?: number;
  readonly deviceIndex: number;
  readonly interfaceType?: string;
}

/** A launch template's `NetworkInterfaces`. The fleet's override supplies their subnet. */
export function networkInterfaces({ nodeClass, resolution, access }: ResolvedClass, efaCount: number): object[] {
  const {
    networkInterfaces: configured = [],
    associatePublicIPAddress,
    ipPrefixCount,
    connectionTracking,
  } = nodeClass.spec;
  const ipv6 = isIpv6(access);
  const slots: readonly Slot[] = configured.length > 0 ? configured : defaultSlots(efaCount);
  return slots.map(({ networkCardIndex, deviceIndex, interfaceType }) => ({
    NetworkCardIndex: networkCardIndex,
    DeviceIndex: deviceIndex,
    InterfaceType: interfaceType,
    Groups: resolution.securityGroups.map(({ id }) => id),
    // An EFA-only interface carries no IP traffic, and EC2 refuses to give it addresses.
    ...(interfaceType !== 'efa-only' && {
      [ipv6 ? 'Ipv6PrefixCount' : 'Ipv4PrefixCount']: ipPrefixCount,
      Ipv6AddressCount: ipv6 ? 1 : undefined,
      ConnectionTrackingSpecification: connectionTracking && {
        TcpEstablishedTimeout: connectionTracking.tcpEstablishedTimeout,
        UdpStreamTimeout: connectionTracking.udpStreamTimeout,
        UdpTimeout: connectionTracking.udpTimeout,
      },
    }),
    ...(!networkCardIndex &&
      deviceIndex === 0 && { AssociatePublicIpAddress: associatePublicIPAddress, PrimaryIpv6: ipv6 || undefined }),
  }));
}

function defaultSlots(efaCount: number): Slot[] {
  if (efaCount === 0) return [{ deviceIndex: 0 }];
  return Array.from({ length: efaCount }, (_, card) => ({
    networkCardIndex: card,
    deviceIndex: card === 0 ? 0 : 1,
    interfaceType: 'efa',
  }));
}
