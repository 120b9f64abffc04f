; The per-user installer. packaging/installers/windows.py defines the values in capitals.
; /S is silent, for the uninstaller too, which then keeps the key and history unless given /DELETEDATA.

Target ${TARGET}
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma
SetCompressorDictSize 32 ; wide enough to see that the two programs are nearly the same

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include x64.nsh

!define APP "perplexity-tray-app.exe"
!define COMMAND "perplexity-tray.exe"
!define APPS_ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\PerplexityTray"

Name "${NAME}"
OutFile "${INSTALLER}"
InstallDir "$LOCALAPPDATA\Programs\${NAME}"
InstallDirRegKey HKCU "${APPS_ENTRY}" InstallLocation
BrandingText "${NAME} ${VERSION}"
AllowSkipFiles off

VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "${NAME}"
VIAddVersionKey ProductVersion "${VERSION}"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey FileDescription "${NAME} Setup"
VIAddVersionKey CompanyName "${PUBLISHER}"
VIAddVersionKey LegalCopyright "${COPYRIGHT}"

Var AppWasRunning
Var Opening
Var DeleteData

!include stopping.nsh
!insertmacro StoppingFunctions ""
!insertmacro StoppingFunctions "un."

!define MUI_ICON "${ARTWORK}\app.ico"
!define MUI_UNICON "${ARTWORK}\app.ico"
!define MUI_WELCOMEFINISHPAGE_BITMAP "${ARTWORK}\side.bmp"
!define MUI_WELCOMEFINISHPAGE_BITMAP_STRETCH AspectFitHeight

!define MUI_WELCOMEPAGE_TITLE "Install ${NAME}"
!define MUI_WELCOMEPAGE_TEXT "It lets Claude Desktop, Cursor, VS Code and other AI apps search and \
research with Perplexity.$\r$\n$\r$\n$Opening$\r$\n$\r$\nIt is unofficial: not made or endorsed by \
Perplexity."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_TITLE "${NAME} is installed"
!define MUI_FINISHPAGE_TEXT "It is in the Start menu. While it runs, its icon is near the clock, \
perhaps behind the ^ arrow."
!define MUI_FINISHPAGE_RUN "$INSTDIR\${APP}"
!define MUI_FINISHPAGE_RUN_TEXT "Open ${NAME} now"
!insertmacro MUI_PAGE_FINISH

UninstPage custom un.ShowChoice un.ReadChoice
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

Function .onInit
    ${IfNot} ${AtLeastBuild} 17763
    ${OrIf} ${IsNativeIA32}
        MessageBox MB_ICONSTOP "${NAME} needs 64-bit Windows 10 (version 1809 or later) or \
Windows 11. Update Windows, then try again." /SD IDOK
        Abort
    ${EndIf}
    StrCpy $Opening "It is installed for you alone, and needs no administrator."
    ${If} ${FileExists} "$INSTDIR\${COMMAND}"
        StrCpy $Opening "This replaces the copy that you have, and quits it first. Your key, \
settings, history and connected apps stay. Restart those apps afterwards."
    ${EndIf}
FunctionEnd

Section
    ; Another program's _internal must be safe, whatever folder /D= names.
    ReadRegStr $0 HKCU "${APPS_ENTRY}" InstallLocation
    ${If} ${FileExists} "$INSTDIR\_internal\*"
    ${AndIf} $0 != $INSTDIR
    ${AndIfNot} ${FileExists} "$INSTDIR\${COMMAND}"
        MessageBox MB_ICONSTOP "$INSTDIR holds another program's files. Choose an empty folder." \
            /SD IDOK
        Abort
    ${EndIf}
    Call RemovePrograms
    WriteRegStr HKCU "${APPS_ENTRY}" InstallLocation "$INSTDIR" ; now, in case copying is cut off
    SetDetailsPrint textonly
    DetailPrint "Copying files..."
    SetDetailsPrint listonly
    ; The programs come last, so that a client cannot start one that lacks its libraries.
    SetOutPath "$INSTDIR\_internal"
    File /r "${FROZEN}\_internal\*"
    SetOutPath "$INSTDIR"
    File "${FROZEN}\*.txt" "${FROZEN}\${APP}" "${FROZEN}\${COMMAND}"
    WriteUninstaller "$INSTDIR\uninstall.exe"

    SetOutPath "$PROFILE" ; where the app starts, so that nothing it opens holds our folder
    CreateShortcut "$SMPROGRAMS\${NAME}.lnk" "$INSTDIR\${APP}"
    WriteRegStr HKCU "${APPS_ENTRY}" DisplayName "${NAME}"
    WriteRegStr HKCU "${APPS_ENTRY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${APPS_ENTRY}" DisplayIcon "$INSTDIR\${APP}"
    WriteRegStr HKCU "${APPS_ENTRY}" Publisher "${PUBLISHER}"
    WriteRegStr HKCU "${APPS_ENTRY}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegStr HKCU "${APPS_ENTRY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
    WriteRegDWORD HKCU "${APPS_ENTRY}" EstimatedSize ${KILOBYTES}
    WriteRegDWORD HKCU "${APPS_ENTRY}" NoModify 1
    WriteRegDWORD HKCU "${APPS_ENTRY}" NoRepair 1

    ${If} ${Silent}
    ${AndIf} $AppWasRunning == 1
        Exec '"$INSTDIR\${APP}" --background'
    ${EndIf}
SectionEnd

Function un.onInit
    ${GetParameters} $0
    ClearErrors
    ${GetOptions} $0 "/DELETEDATA" $1
    ${IfNot} ${Errors}
        StrCpy $DeleteData ${BST_CHECKED}
    ${EndIf}
FunctionEnd

Function un.ShowChoice
    !insertmacro MUI_HEADER_TEXT "Uninstall ${NAME}" "Choose what to do with your key and history."
    nsDialogs::Create 1018
    Pop $0
    ${NSD_CreateLabel} 0 0 100% 28u "This quits ${NAME}, disconnects it from your AI apps and \
removes it from this computer."
    Pop $0
    ${NSD_CreateCheckbox} 0 34u 100% 12u "Also &delete my API key, history and settings"
    Pop $R9
    ${NSD_SetState} $R9 $DeleteData
    ${NSD_CreateLabel} 11u 48u -11u 28u "That cannot be undone. If you keep them, they are there \
when you install the app again."
    Pop $0
    nsDialogs::Show
FunctionEnd

Function un.ReadChoice
    ${NSD_GetState} $R9 $DeleteData
FunctionEnd

Section Uninstall
    SetOutPath "$TEMP"
    Call un.StopPrograms
    StrCpy $R8 ""
    ${If} $DeleteData == ${BST_CHECKED}
        ; Disconnect first: a client that started a new bridge would bring the data back.
        nsExec::Exec '"$INSTDIR\${COMMAND}" uninstall'
        Pop $0
        Call un.StopPrograms
        StrCpy $R8 "--delete-data"
    ${EndIf}
    DetailPrint "Disconnecting your AI apps..."
    ${Do}
        nsExec::ExecToStack '"$INSTDIR\${COMMAND}" uninstall $R8'
        Pop $0
        Pop $1
        ${IfThen} $0 == 0 ${|} ${Break} ${|}
        SetErrorLevel 1
        MessageBox MB_ABORTRETRYIGNORE|MB_ICONEXCLAMATION "Not everything could be undone.$\n$\n\
$1$\nPut that right and choose Retry, or choose Ignore to remove the program anyway." \
            /SD IDIGNORE IDIGNORE remove IDRETRY retry
        Abort "${NAME} is still installed."
    retry:
        SetErrorLevel 0
    ${Loop}
remove:
    Call un.RemovePrograms
    Delete "$SMPROGRAMS\${NAME}.lnk"
    DeleteRegKey HKCU "${APPS_ENTRY}"
    ; Also here, in case the program was too damaged to do it.
    DeleteRegValue HKCU "Software\Microsoft\Windows\CurrentVersion\Run" "${NAME}"
    DeleteRegValue HKCU \
        "Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run" "${NAME}"
    Delete "$INSTDIR\LICENCE.txt"
    Delete "$INSTDIR\THIRD-PARTY-LICENCES.txt"
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
SectionEnd
