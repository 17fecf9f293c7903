// A Unix socket connects through a read-only bind, and no filter can read an address. So the kernel hands each
// `connect` to a guard outside the wall, which makes it with its own copy of the address: to a granted socket, or one on
// a mount that the command may write to. Node cannot make these system calls. Perl can, and Ubuntu always has it.
// Under it, a server sees its clients' pids as 0, and no program can set up such a guard of its own.
import { findProgram } from "../../workspace/processes/shells";
import { CALLS, handingOverConnects } from "./seccomp";

const GUARD = String.raw`
my ($seccomp, $connect, $readMemory, $filter, $granted) = splice @ARGV, 0, 5;
my ($PIDFD_OPEN, $OPENAT2, $PIDFD_GETFD) = (434, 437, 438);
my ($RECEIVE, $ANSWER, $STILL_WAITS) = (0xc0502100, 0xc0182101, 0x80082102);
my ($NEW_LISTENER, $UNINTERRUPTED, $F_GETFL, $NONBLOCK) = (8, 32, 3, 0x800);
my ($PATH_ONLY, $IN_ROOT, $AF_UNIX, $EINTR, $EFAULT, $EINVAL, $ECONNREFUSED) = (0x200000, 0x10, 1, 4, 14, 22, 111);
sub handle { my $file; $_[0] >= 0 && open($file, "<&=", $_[0]) ? $file : undef }
sub identity { join " ", (stat $_[0])[0, 1] }
sub text { open(my $file, "<", $_[0]) or return ""; local $/; <$file> }

socketpair(my $here, my $there, $AF_UNIX, 1, 0) or exit 1;
my $child = fork // exit 1;
unless ($child) {
  close $here;
  $filter = pack "H*", $filter;
  my $program = pack "S x6 P", length($filter) / 8, $filter;
  my $listener = syscall $seccomp + 0, 1, $NEW_LISTENER | $UNINTERRUPTED, $program;
  $listener = syscall $seccomp + 0, 1, $NEW_LISTENER, $program if $listener < 0;
  syswrite $there, $listener;
  exec @ARGV if sysread $there, my $word, 1;
  exit 1;
}
close $there;
sysread $here, my $number, 16;
my $ended = syscall $PIDFD_OPEN, $child, 0;
my $listener = handle(syscall $PIDFD_GETFD, $ended, $number + 0, 0) or exit 1;
syswrite $here, ".";
$0 = "socket guard";
@SIG{"CHLD", "ALRM"} = ("IGNORE", sub {});
open $_, "+<", "/dev/null" for STDIN, STDOUT, STDERR;

sub connectFor {
  my ($id, $thread, $socket, $at, $length) = @_;
  return $EINVAL if $length > 128;
  my $address = "\0" x $length;
  my ($to, $from) = (pack("P Q", $address, $length), pack("Q Q", $at, $length));
  syscall($readMemory + 0, $thread + 0, $to, 1, $from, 1, 0) == $length or return $EFAULT;
  my ($family, $path, $target) = unpack "S Z*", $address;
  if ($family == $AF_UNIX && length $path) {
    $path = "/proc/self/cwd/$path" if $path !~ m{^/};
    $path =~ s{^/(?:proc/(?:thread-)?self|dev)/(cwd|fd/\d+)}{readlink "/proc/$thread/$1"}e;
    sysopen(my $root, "/proc/$thread/root", $PATH_ONLY) or return $! + 0;
    my $how = pack "Q3", $PATH_ONLY, 0, $IN_ROOT;
    $target = handle(syscall $OPENAT2, fileno $root, $path, $how, 24) or return $! + 0;
    my ($mount) = text("/proc/self/fdinfo/" . fileno $target) =~ /^mnt_id:\s*(\d+)/m;
    my $isOwn = text("/proc/$thread/mountinfo") =~ /^$mount (\S+ ){4}rw/m;
    $isOwn or grep identity($_) eq identity($target), split /\0/, text($granted) or return $ECONNREFUSED;
    $address = pack "S Z*", $AF_UNIX, "/proc/self/fd/" . fileno $target;
  }
  for (;;) {
    ioctl $listener, $STILL_WAITS, my $asked = pack "Q", $id or return $! + 0;
    return 0 if syscall($connect + 0, fileno $socket, $address, length $address) == 0;
    return $! + 0 if $! != $EINTR;
    my %signals = text("/proc/$thread/status") =~ /^(S..Pnd|SigBlk):\s*(\w+)/mg;
    return $EINTR if (hex($signals{SigPnd}) | hex($signals{ShdPnd})) & ~hex($signals{SigBlk});
    alarm 1;
  }
}

for (;;) {
  my $ready = "";
  vec($ready, $_, 1) = 1 for $ended, fileno $listener;
  next if select($ready, undef, undef, undef) < 1;
  exit if vec $ready, $ended, 1;
  ioctl $listener, $RECEIVE, my $call = "\0" x 80 or next;
  my ($id, $thread, $descriptor, $at, $length) = unpack "Q L x20 l x4 Q L", $call;
  my $answer = sub { ioctl $listener, $ANSWER, my $reply = pack "Q q l L", $id, 0, -$_[0], 0 };
  my ($pid) = text("/proc/$thread/status") =~ /^Tgid:\s*(\d+)/m;
  my $process = handle(syscall $PIDFD_OPEN, $pid + 0, 0);
  my $socket = $process && handle(syscall $PIDFD_GETFD, fileno $process, $descriptor, 0);
  $answer->($! + 0), next unless $socket;
  # One that waits must not hold up the server that it waits for. Each second, it looks whether to give up.
  my $helper = fcntl($socket, $F_GETFL, 0) & $NONBLOCK ? undef : fork;
  next if $helper;
  alarm 1 if defined $helper;
  $answer->(connectFor($id, $thread, $socket, $at, $length));
  exit if defined $helper;
}`;

/** To be run as root of a user namespace, and followed by the file that lists the granted sockets, and a program. */
export function socketGuard(env: NodeJS.ProcessEnv): string[] | undefined {
  const [perl, calls] = [findProgram("perl", env), CALLS[process.arch]];
  if (!perl || !calls) return undefined;
  const numbers = [calls.seccomp, calls.connect, calls.readMemory].map(String);
  return [perl, "-e", GUARD, ...numbers, handingOverConnects(calls).toString("hex")];
}
