// A system call filter for what namespaces do not part: the kernel's keyrings, sockets to a virtual machine's host,
// and, on the real network, abstract Unix sockets such as X11's. A filter cannot read an address, only its length, so
// there it lets a connection through only with the length of an internet address. Listening is harmless, and tsx needs it.
import fs from "node:fs";

type Calls = Record<"abi" | "socket" | "socketpair" | "connect" | "seccomp" | "readMemory", number> & {
  keyrings: number[];
};

export const CALLS: Partial<Record<string, Calls>> = {
  x64: {
    abi: 0xc000003e,
    socket: 41,
    socketpair: 53,
    connect: 42,
    seccomp: 317,
    readMemory: 310,
    keyrings: [248, 249, 250],
  },
  arm64: {
    abi: 0xc00000b7,
    socket: 198,
    socketpair: 199,
    connect: 203,
    seccomp: 277,
    readMemory: 270,
    keyrings: [217, 218, 219],
  },
};
/** It can open sockets past the filter. */
const IO_URING_SETUP = 425;
const FIRST_X32_CALL = 0x40000000;
const [AF_UNIX, AF_VSOCK, SOCK_STREAM, SOCK_SEQPACKET, SOCK_TYPE_MASK] = [1, 40, 1, 5, 0xf];
/** Of IPv4, of IPv6, and of either in a `sockaddr_storage`. */
const ADDRESS_LENGTHS = [16, 28, 128];
const FIELD = { call: 0, abi: 4, first: 16, second: 24, third: 32 };
const VERDICT = { allow: 0x7fff0000, handOver: 0x7fc00000, noSuchCall: 0x50000 + 38, noSuchFamily: 0x50000 + 97 };

type Instruction = readonly [code: number, skipIfTrue: number, skipIfFalse: number, value: number];

const load = (field: number): Instruction => [0x20, 0, 0, field];
const mask = (bits: number): Instruction => [0x54, 0, 0, bits];
const give = (verdict: number): Instruction => [0x06, 0, 0, verdict];
const when = (value: number, ...then: Instruction[]): Instruction[] => [[0x15, 0, then.length, value], ...then];
const unless = (value: number, then: Instruction): Instruction[] => [[0x15, 1, 0, value], then];
const from = (value: number, then: Instruction): Instruction[] => [[0x35, 0, 1, value], then];

/** Whether one of the host's abstract sockets has an address of such a length: its family, and its name with the @. */
function hasLookalike(): boolean {
  const names = fs.readFileSync("/proc/net/unix", "latin1").match(/(?<=\d )@.*/g) ?? [];
  return names.some((name) => ADDRESS_LENGTHS.includes(2 + name.length));
}

/** A classic BPF program. Undefined on a processor whose call numbers we do not know. */
export function systemCallFilter(network: boolean, isGuarded: boolean): Buffer | undefined {
  const calls = CALLS[process.arch];
  if (!calls) return undefined;
  const refuse = give(VERDICT.noSuchFamily);
  const allowOnly = (values: number[]): Instruction[] => [
    ...values.flatMap((it) => when(it, give(VERDICT.allow))),
    refuse,
  ];
  // A datagram can be sent to any address, with no connection.
  const connected = [load(FIELD.second), mask(SOCK_TYPE_MASK), ...allowOnly([SOCK_STREAM, SOCK_SEQPACKET])];
  // Without the socket guard, nothing could keep a Unix socket from those in the folders that are bound.
  const unix = when(AF_UNIX, ...(!isGuarded || (network && hasLookalike()) ? [refuse] : connected));
  return assembled([
    load(FIELD.abi),
    ...unless(calls.abi, give(VERDICT.noSuchCall)),
    load(FIELD.call),
    ...from(FIRST_X32_CALL, give(VERDICT.noSuchCall)),
    ...[IO_URING_SETUP, ...calls.keyrings].flatMap((call) => when(call, give(VERDICT.noSuchCall))),
    ...when(calls.socket, load(FIELD.first), ...when(AF_VSOCK, refuse), ...unix, give(VERDICT.allow)),
    ...when(calls.socketpair, ...connected),
    ...(network ? when(calls.connect, load(FIELD.third), ...allowOnly(ADDRESS_LENGTHS)) : []),
    give(VERDICT.allow),
  ]);
}

/** For the socket guard. The other filter refuses the calls of any other ABI. */
export function handingOverConnects({ connect }: Calls): Buffer {
  return assembled([load(FIELD.call), ...when(connect, give(VERDICT.handOver)), give(VERDICT.allow)]);
}

function assembled(program: readonly Instruction[]): Buffer {
  const bytes = Buffer.alloc(program.length * 8);
  program.forEach(([code, skipIfTrue, skipIfFalse, value], index) => {
    bytes.writeUInt16LE(code, index * 8);
    bytes.writeUInt8(skipIfTrue, index * 8 + 2);
    bytes.writeUInt8(skipIfFalse, index * 8 + 3);
    bytes.writeUInt32LE(value, index * 8 + 4);
  });
  return bytes;
}
