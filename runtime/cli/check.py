from pathlib import Path

import click

from runtime.cli import common


@click.command(cls=common.Command)
@common.port_option
@common.camera_option
@common.calibration_option
@click.option("--policy", help="A policy to time and to match with the calibration.  [default: only time tmaze]")
@click.option("--log-dir", type=common.PATH, default="episodes", show_default=True, help="Where runs will be logged.")
@click.option("--udev-rule", is_flag=True, help="Only print the udev rule for the base.")
@common.json_option
def main(
    port: str | None,
    camera: str,
    calibration: Path | None,
    policy: str | None,
    log_dir: Path,
    udev_rule: bool,
    as_json: bool,
) -> int:
    """Check the base, camera, gamepad, disk and policy, and say how to mend what fails. The wheels never move.

    Exits 1 if a check failed. A warning, such as a missing gamepad, is not a failure.

    \b
    To install the udev rule, run these and plug the base in again:
      robot-check --udev-rule | sudo tee /etc/udev/rules.d/60-kobuki.rules
      sudo udevadm control --reload
    """
    from runtime.setup import base_checks, checks

    if udev_rule:
        rule = base_checks.udev_rule()
        common.report(as_json, {"udev_rule": rule}, rule.rstrip())
        return 0
    findings = []
    for finding in checks.check_all(port, camera, calibration, policy, log_dir):
        findings.append(finding)
        if not as_json:
            common.echo(finding.describe())
    failed = [finding.name for finding in findings if finding.status == "failed"]
    document = {"ok": not failed, "checks": [finding._asdict() for finding in findings]}
    common.report(as_json, document, f"Not ready: {', '.join(failed)} failed." if failed else "Ready to drive.")
    return common.CHECK_FAILED if failed else 0
