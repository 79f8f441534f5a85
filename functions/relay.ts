import { contextOf } from './context.ts';
import { relayHandler } from './handlers.ts';
import { bucketPort, relayPort } from './ports.ts';

export const handler = relayHandler(contextOf('relay', [bucketPort, relayPort]));
