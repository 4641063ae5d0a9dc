<#
.SYNOPSIS
Starts cstai-daemon whenever you log on, so that queued runs go on after a reboot.

.DESCRIPTION
Set idle_exit_s = 0 in daemon.toml, or the daemon leaves after an hour without work.
To undo this: Unregister-ScheduledTask cstai-daemon

.PARAMETER Python
The Python that cstai is installed in, as `cstai daemon status` shows it.
#>
param([string]$Python = "$env:APPDATA\uv\tools\cstai-daemon\Scripts\python.exe")

$ErrorActionPreference = 'Stop'

# pythonw opens no console window, whose closing would end the daemon.
$windowless = Join-Path (Split-Path $Python) 'pythonw.exe'
if (-not (Test-Path -LiteralPath $windowless)) {
    throw "There is no $windowless. Pass -Python, as 'cstai daemon status' shows it."
}
$user = "$env:USERDOMAIN\$env:USERNAME"

$task = @{
    TaskName  = 'cstai-daemon'
    Action    = New-ScheduledTaskAction -Execute $windowless -Argument '-P -m cstai_daemon.server'
    Trigger   = New-ScheduledTaskTrigger -AtLogOn -User $user
    # CST runs on your desktop and unelevated, so the daemon must too.
    Principal = New-ScheduledTaskPrincipal -UserId $user -LogonType Interactive -RunLevel Limited
    # By default a task runs at low priority, and is ended after three days or on battery.
    Settings  = New-ScheduledTaskSettingsSet -ExecutionTimeLimit ([TimeSpan]::Zero) -Priority 5 `
        -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries
}
Register-ScheduledTask @task -Force
