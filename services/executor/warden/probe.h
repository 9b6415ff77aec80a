#ifndef SERVICES_EXECUTOR_WARDEN_PROBE_H_
#define SERVICES_EXECUTOR_WARDEN_PROBE_H_

namespace agentvault::warden {

// The self-test's step. It makes one harmless attempt of several classes, for
// the warden to report, and prints the name of each protection that it finds
// active.
void RunProbe();

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_PROBE_H_
