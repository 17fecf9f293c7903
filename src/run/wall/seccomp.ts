// A system call filter for what namespaces do not part: the kernel's keyrings, sockets to a virtual machine's host,
// and, on the real network, abstract Unix sockets such as X11's. A filter cannot read an address, so there it refuses
// every Unix socket that could be given one.
const CALLS: Partial<Record<string, { abi: number; socket: number; socketpair: number; keyrings: number[] }>> = {
  x64: { abi: 0xc000003e, socket: 41, socketpair: 53, keyrings: [248, 249, 250] },
  arm64: { abi: 0xc00000b7, socket: 198, socketpair: 199, keyrings: [217, 218, 219] },
};
/** It can open sockets past the filter. */
const IO_URING_SETUP = 425;
const FIRST_X32_CALL = 0x40000000;
const [AF_UNIX, AF_VSOCK, SOCK_STREAM, SOCK_SEQPACKET, SOCK_TYPE_MASK] = [1, 40, 1, 5, 0xf];
const FIELD = { call: 0, abi: 4, first: 16, second: 24 };
const VERDICT = { allow: 0x7fff0000, noSuchCall: 0x50000 + 38, noSuchFamily: 0x50000 + 97 };

type Instruction = readonly [code: number, skipIfTrue: number, skipIfFalse: number, value: number];

const load = (field: number): Instruction => [0x20, 0, 0, field];
const mask = (bits: number): Instruction => [0x54, 0, 0, bits];
const give = (verdict: number): Instruction => [0x06, 0, 0, verdict];
const when = (value: number, ...then: Instruction[]): Instruction[] => [[0x15, 0, then.length, value], ...then];
const unless = (value: number, then: Instruction): Instruction[] => [[0x15, 1, 0, value], then];
const from = (value: number, then: Instruction): Instruction[] => [[0x35, 0, 1, value], then];

/** A classic BPF program. Undefined on a processor whose call numbers we do not know. */
export function systemCallFilter(network: boolean): Buffer | undefined {
  const calls = CALLS[process.arch];
  if (!calls) return undefined;
  const families = network ? [AF_VSOCK, AF_UNIX] : [AF_VSOCK];
  const refusedFamilies = families.flatMap((family) => when(family, give(VERDICT.noSuchFamily)));
  const connectedPairs = [SOCK_STREAM, SOCK_SEQPACKET].flatMap((type) => when(type, give(VERDICT.allow)));
  const pairs = [load(FIELD.second), mask(SOCK_TYPE_MASK), ...connectedPairs, give(VERDICT.noSuchFamily)];
  const program = [
    load(FIELD.abi),
    ...unless(calls.abi, give(VERDICT.noSuchCall)),
    load(FIELD.call),
    ...from(FIRST_X32_CALL, give(VERDICT.noSuchCall)),
    ...[IO_URING_SETUP, ...calls.keyrings].flatMap((call) => when(call, give(VERDICT.noSuchCall))),
    ...when(calls.socket, load(FIELD.first), ...refusedFamilies, give(VERDICT.allow)),
    ...(network ? when(calls.socketpair, ...pairs) : []),
    give(VERDICT.allow),
  ];
  const bytes = Buffer.alloc(program.length * 8);
  program.forEach(([code, skipIfTrue, skipIfFalse, value], index) => {
    bytes.writeUInt16LE(code, index * 8);
    bytes.writeUInt8(skipIfTrue, index * 8 + 2);
    bytes.writeUInt8(skipIfFalse, index * 8 + 3);
    bytes.writeUInt32LE(value, index * 8 + 4);
  });
  return bytes;
}
