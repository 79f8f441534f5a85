import type { Node } from '../cluster/model.ts';
import type { KubeEvent } from '../live/events.ts';

export function nodeEvent({ name, uid }: Node, reason: string, message: string): KubeEvent {
  return { about: { kind: 'Node', name, uid }, type: 'Normal', reason, message };
}
