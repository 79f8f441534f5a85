import { type DestinationStream, pino, stdSerializers, stdTimeFunctions } from 'pino';
import type { Settings } from '../core/model/settings.ts';
import type { Log, LogFields } from '../core/ports/runtime.ts';

/** One JSON object a line, with Karpenter's `level`, `time`, `logger` and `message`. Goes to standard output by default. */
export function jsonLog(logger: string, level: Settings['logLevel'], destination?: DestinationStream): Log {
  const lines = pino(
    {
      level,
      base: { logger },
      messageKey: 'message',
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (name) => ({ level: name.toUpperCase() }) },
      serializers: { error: stdSerializers.err },
    },
    destination,
  );
  const at = (severity: keyof Log) => (text: string, fields?: LogFields) => {
    // A field named `message` would otherwise give the line that key twice.
    const { message: detail, ...rest } = fields ?? {};
    lines[severity]({ detail, ...rest }, text);
  };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
