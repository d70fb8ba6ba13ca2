"""PowerShell is read by its effects. Whether each line changes `db/1.sql` or adds to `db` was seen in PowerShell 7."""

import pytest

from flaremo_common.guards.matching import Call, matches
from flaremo_common.guards.powershell import as_posix

CHANGING = [
    r"Remove-Item db\1.sql",
    r"remove-item -Recurse -Force -LiteralPath .\db",
    r"ri -Path:'db\1.sql' -ErrorAction SilentlyContinue",
    r"del notes.txt, db\1.sql",
    r"Set-Content db\1.sql 'it''s new'",
    r'Set-Content -Value "x" -Encoding utf8 -Path "db\1.sql"',
    r"'x' | Out-File -FilePath db\1.sql -Append",
    r"Add-Content db/1.sql x",
    r"Write-Output x > db\1.sql",
    "@'\nit's; \"new\"\n'@ | Set-Content db\\2.sql",
    r"Clear-Content db\1.sql",
    r"New-Item -ItemType File -Path db -Name 2.sql",
    r"Copy-Item notes.txt -Dest db\1.sql",
    r"Move-Item db\1.sql old.sql",
    r"Rename-Item db\1.sql 2.sql",
    r"Set-Location db; Remove-Item 1.sql",
    r"Push-Location .\db && rm 1.sql",
    r'$folder = "db"; Remove-Item "$folder\1.sql"',
    r"$file='db\1.sql'; Remove-Item $file",
    r"Remove-Item (Join-Path db 1.sql)",
    r"if (Test-Path db\1.sql) { Remove-Item db\1.sql }",
    "Remove-Item `\n  db\\1.sql",
    r"[System.IO.File]::WriteAllText('db/1.sql', 'x')",
    r"Invoke-Expression 'Remove-Item db\1.sql'",
    r"(Get-Content db\1.sql) -replace 'a', 'b' | Set-Content db\1.sql",
    r"Get-ChildItem db | Remove-Item",
    r"gci db\*.sql | Remove-Item -Force",
]
HARMLESS = [
    r"Get-Content db\1.sql | Select-Object -First 3",
    r"Remove-Item db\1.sql -WhatIf",
    r"Get-ChildItem -Filter *.txt | Remove-Item",
    r"Copy-Item db\1.sql copy.sql",
    r"Set-Content notes.txt 'Remove-Item db\1.sql'",
    r"Set-Content -Value db\1.sql -Path notes.txt",
    r"Write-Output 'Remove-Item db\1.sql' # Remove-Item db\1.sql",
    r"<# Remove-Item db\1.sql #> Get-ChildItem db 2>$null",
    r"Select-String -Pattern a -Path db\1.sql 2>&1",
]


def fires(guard, script):
    return bool(matches([{"guards": [guard]}], Call(as_posix(script), cwd="/shop", root="/shop")))


@pytest.mark.parametrize("script", CHANGING + HARMLESS)
def test_an_edit_guard_fires_for_what_changes_its_files(script):
    assert fires({"edit": "db/**"}, script) == (script in CHANGING)


@pytest.mark.parametrize(
    ("guard", "script"),
    [
        ({"command": "git push --force"}, r"& 'C:\Program Files\Git\bin\git.exe' push --force"),
        ({"command": "git push --force"}, "$out = git push --force"),
        ({"command": "git push --force"}, "Start-Process git -ArgumentList 'push', '--force'"),
        ({"command": "rm -rf"}, "Remove-Item -Recurse -Force build"),
        ({"command": "Remove-Item -Recurse"}, "Remove-Item build -Recurse"),
        ({"edit": "*.ts", "adds": "any"}, r"'let a: any' | Add-Content src\a.ts"),
        ({"read": ".env"}, r"Get-Content -Raw .\.env"),
    ],
)
def test_other_guards_fire(guard, script):
    assert fires(guard, script)
