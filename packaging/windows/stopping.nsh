; Windows will not replace or delete a program that is running, and AI clients keep bridges running.
; Only processes of the programs in $INSTDIR are touched, never another copy's.

!define PROCESS_ACCESS 0x101001 ; wait for it, read its path, end it
!define LIST_BYTES 65536

!macro StoppingFunctions UN

; $R0 is 1 to ask the app to quit and wait while it saves its work, or 0 to end whatever is left.
Function ${UN}VisitPrograms
    System::Alloc ${LIST_BYTES}
    Pop $R3
    System::Call "kernel32::K32EnumProcesses(p R3, i ${LIST_BYTES}, *i 0 R4)"
    ${DoWhile} $R4 > 0
        IntOp $R4 $R4 - 4
        IntPtrOp $0 $R3 + $R4
        System::Call "*$0(i .r1)"
        System::Call "kernel32::OpenProcess(i ${PROCESS_ACCESS}, i 0, i r1) p .r2"
        ${IfThen} $2 P= 0 ${|} ${Continue} ${|}
        StrCpy $3 ""
        System::Call "kernel32::QueryFullProcessImageNameW(p r2, i 0, w .r3, *i ${NSIS_MAX_STRLEN})"
        ${If} $3 == "$INSTDIR\${COMMAND}"
        ${OrIf} $3 == "$INSTDIR\${APP}"
            ${If} $R0 == 1
                ; mcp_host/system/quit_signal.py waits for this event. A bridge has none.
                System::Call 'kernel32::OpenEventW(i 2, i 0, w "Local\perplexity-tray-quit-$1") p .r5'
                ${If} $5 P<> 0
                    StrCpy $AppWasRunning 1
                    System::Call "kernel32::SetEvent(p r5)"
                    System::Call "kernel32::CloseHandle(p r5)"
                    System::Call "kernel32::WaitForSingleObject(p r2, i 30000)"
                ${EndIf}
            ${Else}
                System::Call "kernel32::TerminateProcess(p r2, i 0)"
                System::Call "kernel32::WaitForSingleObject(p r2, i 5000)"
            ${EndIf}
        ${EndIf}
        System::Call "kernel32::CloseHandle(p r2)"
    ${Loop}
    System::Free $R3
FunctionEnd

Function ${UN}StopPrograms
    StrCpy $R0 1
    Call ${UN}VisitPrograms
    StrCpy $R0 0
    Call ${UN}VisitPrograms
FunctionEnd

Function ${UN}RemovePrograms
    DetailPrint "Quitting ${NAME}..."
    StrCpy $R5 0
    ${Do}
        ; Again each time, because a client may start a new bridge as soon as one ends.
        Call ${UN}StopPrograms
        ClearErrors
        Delete "$INSTDIR\${COMMAND}"
        Delete "$INSTDIR\${APP}"
        ${IfNot} ${Errors}
            RMDir /r "$INSTDIR\_internal"
            ${IfNotThen} ${Errors} ${|} ${Break} ${|}
        ${EndIf}
        IntOp $R5 $R5 + 1
        ${If} $R5 >= 20
            StrCpy $R5 0
            MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "Files in $INSTDIR are still in use. \
Quit ${NAME} and your AI apps, then choose Retry." /SD IDCANCEL IDRETRY +2
            Abort "Files were in use. Restart the computer, then run this again."
        ${EndIf}
        Sleep 250
    ${Loop}
FunctionEnd

!macroend
