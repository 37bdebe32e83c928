"""Made-up reports of Kneron's toolchain."""

KEYS = {
    "docker_version": "kneron/toolchain:v0.30.0",
    "kdp720/ip_eval/fps": "50",
    "kdp720/ip_eval/ITC(ms)": "20.0 ms",
    "kdp720/ip_eval/cpu_node": "Log: /a/b//Pow: /c",
}
